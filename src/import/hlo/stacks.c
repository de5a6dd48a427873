#include "import/hlo/stacks.h"

#include "import/hlo/fields.h"
#include "import/hlo/message.h"

enum { INDEX_FILES = 1, INDEX_FUNCTIONS, INDEX_LOCATIONS, INDEX_FRAMES };
enum { LOCATION_FILE = 1, LOCATION_FUNCTION, LOCATION_LINE, LOCATION_COLUMN, LOCATION_END_LINE, LOCATION_END_COLUMN };
enum { FRAME_LOCATION = 1, FRAME_PARENT };
enum { MOST_FRAMES = 2048, LONGEST_NAME = 4096, LONGEST_TEXT = 65536 };

static const Str *item_numbered(const PartList *list, int32_t id)
{
    return id > 0 && (size_t)id <= list->count ? &list->at[id - 1] : NULL;
}

/* Its depth is 1 if its names are there, and 0 if not. */
static HloFrame read_location(Str location, const PartList *files, const PartList *functions)
{
    const Str *file = item_numbered(files, message_int32(location, LOCATION_FILE));
    const Str *function = item_numbered(functions, message_int32(location, LOCATION_FUNCTION));
    if (!file || !function || file->len > LONGEST_NAME || function->len > LONGEST_NAME)
        return (HloFrame){0};

    return (HloFrame){
        .file = *file,
        .function = *function,
        .line = message_int32(location, LOCATION_LINE),
        .end_line = message_int32(location, LOCATION_END_LINE),
        .column = message_int32(location, LOCATION_COLUMN),
        .end_column = message_int32(location, LOCATION_END_COLUMN),
        .depth = 1,
    };
}

/* Climbs to a frame that was met before, and numbers the way back. A frame on the way has depth 0 until then, so
 * one that leads to itself counts as broken. */
static void measure_depths(Arena *arena, HloStacks *stacks)
{
    bool *met = ARENA_ARRAY(arena, bool, stacks->count + 1);
    uint32_t *path = ARENA_ARRAY(arena, uint32_t, stacks->count);

    for (uint32_t start = 1; start <= stacks->count; start++) {
        size_t length = 0;
        uint32_t id = start;
        for (; id && !met[id] && stacks->frames[id].depth; id = stacks->frames[id].parent) {
            met[id] = true;
            stacks->frames[id].depth = 0;
            path[length++] = id;
        }

        uint32_t depth = stacks->frames[id].depth;
        while (length && (depth || !id) && depth < MOST_FRAMES)
            stacks->frames[path[--length]].depth = ++depth;
    }
}

HloStacks hlo_stacks_read(Arena *arena, Str module_proto)
{
    Str index = message_bytes(module_proto, MODULE_STACKS);
    PartList files = message_part_list(arena, index, INDEX_FILES);
    PartList functions = message_part_list(arena, index, INDEX_FUNCTIONS);
    PartList locations = message_part_list(arena, index, INDEX_LOCATIONS);

    HloStacks stacks = {.count = message_part_count(index, INDEX_FRAMES)};
    stacks.frames = ARENA_ARRAY(arena, HloFrame, stacks.count + 1);

    for (Parts frame = message_parts(index, INDEX_FRAMES); parts_next(&frame);) {
        const Str *location = item_numbered(&locations, message_int32(frame.bytes, FRAME_LOCATION));
        uint32_t parent = (uint32_t)message_int(frame.bytes, FRAME_PARENT);
        if (location && location->len <= LONGEST_NAME && parent <= stacks.count) {
            stacks.frames[frame.index + 1] = read_location(*location, &files, &functions);
            stacks.frames[frame.index + 1].parent = parent;
        }
    }

    measure_depths(arena, &stacks);
    return stacks;
}

uint32_t hlo_stack_top(const HloStacks *stacks, Str metadata)
{
    uint32_t id = (uint32_t)message_int(metadata, METADATA_FRAME);
    return id <= stacks->count && stacks->frames[id].depth ? id : 0;
}

static Str stack_text(Arena *arena, const HloStacks *stacks, uint32_t id)
{
    Buffer text = {0};
    for (; id && text.len < LONGEST_TEXT; id = stacks->frames[id].parent) {
        const HloFrame *frame = &stacks->frames[id];
        buffer_str(&text, frame->file);
        buffer_char(&text, ':');
        buffer_int(&text, frame->line);
        buffer_char(&text, ':');
        buffer_int(&text, frame->column);
        buffer_char(&text, '\n');
    }

    return buffer_keep(&text, arena);
}

HloSource hlo_stack_place(const HloStacks *stacks, Str metadata)
{
    uint32_t top = hlo_stack_top(stacks, metadata);
    HloSource source = {

        .own_file = message_bytes(metadata, METADATA_FILE),
        .own_line = message_int32(metadata, METADATA_LINE),
    };

    bool from_stack = top && !source.own_file.len;
    source.file = from_stack ? stacks->frames[top].file : source.own_file;
    source.line = from_stack ? stacks->frames[top].line : source.own_file.len ? source.own_line : -1;
    return source;
}

HloSource hlo_stack_source(Arena *arena, const HloStacks *stacks, Str metadata)
{
    HloSource source = hlo_stack_place(stacks, metadata);
    source.stack = stack_text(arena, stacks, hlo_stack_top(stacks, metadata));
    return source;
}
