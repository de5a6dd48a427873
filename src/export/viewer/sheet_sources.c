#include "export/viewer/sheet.h"

#include "analysis/sql.h"
#include "analysis/timeline_questions.h"
#include "base/text.h"

enum { MOST_CELLS = 8000000, MOST_SQL_SECONDS = 60 };
#define MOST_BYTES (512 * MIB)

static Str keep_text(Sheets *sheets, Str text)
{
    return interner_keep(&sheets->texts, text);
}

static Sheet *add_sheet(Sheets *sheets)
{
    Sheet *sheet = VEC_ADD(&sheets->arena, &sheets->list);
    *sheet = (Sheet){0};
    return sheet;
}

static void add_column(Sheets *sheets, const char *name, const char *label)
{
    Sheet *sheet = VEC_LAST(&sheets->list);
    *VEC_ADD(&sheets->arena, &sheet->columns) = (Column){.name = keep_text(sheets, str_of(name)).at};
    *VEC_ADD(&sheets->arena, &sheet->labels) = keep_text(sheets, str_of(label)).at;
}

static void add_cell(Sheets *sheets, Cell cell)
{
    cell = cell.kind == CELL_TEXT ? cell_str(keep_text(sheets, cell_view(&cell))) : cell;
    *VEC_ADD(&sheets->arena, &VEC_LAST(&sheets->list)->cells) = cell;
}

/* ---- A query ---- */

static bool take_rows(void *context, const Table *rows)
{
    Sheets *sheets = context;
    Sheet *sheet = sheets->list.at;
    for (size_t i = sheet->columns.count; i < rows->column_count; i++)
        add_column(sheets, rows->columns[i].name, rows->columns[i].name);

    sheet->is_cut = rows->row_count && (sheet->cells.count >= MOST_CELLS || arena_size(&sheets->arena) > MOST_BYTES);
    Cell cells[TABLE_MOST_COLUMNS];
    for (size_t row = 0; !sheet->is_cut && row < rows->row_count; row++) {
        rows->fill(rows->source, row, cells);
        for (size_t i = 0; i < rows->column_count; i++)
            add_cell(sheets, cells[i]);
    }
    return !sheet->is_cut;
}

static bool fill_from_query(Sheets *sheets, ToolCall *call, Error *err)
{
    Detail detail;
    SqlQuery query = {.text = call_text(call, "sql").at, .seconds = MOST_SQL_SECONDS};
    const RunModel *model = sql_check(query.text, &detail, err) ? run_model(call->run, detail, err) : NULL;
    add_sheet(sheets);
    return model && sql_run(&model->profile, &query, take_rows, sheets, err);
}

/* ---- One of XProf's tools ---- */

static void add_data_table(Sheets *sheets, const DataTable *table)
{
    Sheet *sheet = add_sheet(sheets);
    for (size_t i = 0; i < table->column_count; i++)
        if (data_column_is_shown(table, &table->columns[i]) && !table->columns[i].role)
            add_column(sheets, table->columns[i].id, table->columns[i].label);

    sheet->is_cut = table->cells.count > MOST_CELLS;
    size_t count = sheet->is_cut ? MOST_CELLS - MOST_CELLS % table->column_count : table->cells.count;
    for (size_t i = 0; i < count; i++) {
        const DataColumn *column = &table->columns[i % table->column_count];
        Cell cell = table->cells.at[i];
        if (data_column_is_shown(table, column) && !column->role)
            add_cell(sheets, column->type == DATA_BOOLEAN ? cell_text(cell.integer ? "yes" : "no") : cell);
    }

    FOR_EACH (property, &table->properties) {
        Property kept = {keep_text(sheets, str_of(property->key)).at, keep_text(sheets, property->value)};
        *VEC_ADD(&sheets->arena, &sheet->properties) = kept;
    }
}

static const ToolRow *asked_tool(const ToolCall *call, Error *err)
{
    const ToolRow *row = call->run->files.count ? tool_row(call_text(call, "tool")) : NULL;
    if (!row)
        error_set(err, STATUS_PATH, "the run has no data of that tool");
    return row;
}

bool view_json_tool(ToolCall *call, Error *err)
{
    const ToolRow *row = asked_tool(call, err);
    bool ok = row && row->tool(call, err);
    buffer_text(&call->body, call->body.len ? "" : "{}");
    return ok;
}

static bool fill_from_tool(Sheets *sheets, ToolCall *call, Error *err)
{
    const ToolRow *row = asked_tool(call, err);
    if (!row || !(row->traits & TOOL_TABLES))
        return row;

    ToolCall inner = {call->run, .arena = call->arena, .wants_tables = true};
    bool ok = row->tool(&inner, err);
    for (size_t i = 0; ok && i < inner.tables.count; i++)
        add_data_table(sheets, &inner.tables.at[i]);
    buffer_free(&inner.body);
    return ok;
}

/* ---- A range of the timeline ---- */

static void add_totals(Sheets *sheets, const Profile *profile, const RangeTotals *totals)
{
    for (size_t i = 0; i < totals->times.groups.count; i++) {
        const Tally *tally = &totals->times.groups.at[i];
        add_cell(sheets, cell_str(profile_text(profile, (StrId)tally->key)));
        add_cell(sheets, cell_uint(tally->count));
        const double times_ps[] = {tally->total, totals->self_ps.at[i], tally_mean(tally), tally->min, tally->max};
        for (size_t j = 0; j < COUNT_OF(times_ps); j++)
            add_cell(sheets, cell_real(times_ps[j]));
    }
}

static void total_track(ToolCall *call, const RunTimeline *timeline, LayerRow track, RangeTotals totals[LAYERS])
{
    Interval window = interval_moved(call_window(call), -track_shift(timeline, track));
    timeline_add_totals(track.layer, track.row, window, &totals[track.layer - timeline->layers], call->arena);
}

/* Without `tracks`, of all but those that sum up others. */
static bool fill_from_range(Sheets *sheets, ToolCall *call, Error *err)
{
    static const char *const names[] = {"name", "count", "total_ps", "self_ps", "mean_ps", "min_ps", "max_ps"};
    RunTimeline timeline;
    if (!run_timeline(call->run, &timeline, err))
        return false;

    RangeTotals totals[LAYERS] = {0};
    for (Str rest = call_text(call, "tracks"); rest.len;) {
        uint64_t id;
        LayerRow track;
        if (!str_to_u64(str_split(&rest, ','), &id) || !timeline_track(&timeline, id, &track))
            return error_set(err, STATUS_USAGE, "tracks: the run has no such track");
        total_track(call, &timeline, track, totals);
    }

    const Profile *profile = &timeline.model->profile;
    for (uint32_t row = 0; !call_text(call, "tracks").len && row < profile->tracks.count; row++)
        if (profile->tracks.at[row].kind != KIND_SUMMARY)
            total_track(call, &timeline, (LayerRow){timeline.layers, row}, totals);

    add_sheet(sheets);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_column(sheets, names[i], names[i]);
    for (size_t layer = 0; layer < LAYERS; layer++)
        add_totals(sheets, timeline.layers[layer].profile, &totals[layer]);
    return true;
}

/* ---- Keeping ---- */

static bool build_sheets(void *object, void *context, Notices *notices, Error *err)
{
    Sheets *sheets = object;
    ToolCall *call = context;
    interner_init(&sheets->texts, &sheets->arena);
    bool ok = query_value(&call->query, "sql", NULL) ? fill_from_query(sheets, call, err)
              : call_text(call, "tool").len          ? fill_from_tool(sheets, call, err)
                                                     : fill_from_range(sheets, call, err);
    notices_copy(notices, call->run->notices);
    return ok;
}

static void clear_sheets(void *object)
{
    arena_free(&((Sheets *)object)->arena);
}

static size_t sheets_bytes(const void *object)
{
    return arena_size(&((const Sheets *)object)->arena);
}

const Sheets *call_sheets(ToolCall *call, Error *err)
{
    static const KeptKind kind = {"sheets", sizeof(Sheets), build_sheets, clear_sheets, sheets_bytes};
    static const char *const names[] = {"sql", "tool", "tracks", "start", "end"};
    const char *variant = "";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Str value = call_text(call, names[i]);
        variant = arena_printf(call->arena, "%s%zu:%s", variant, value.len, value.at);
    }
    return run_keep(call->run, &kind, NULL, variant, call, err);
}
