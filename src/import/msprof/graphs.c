/* What loading a graph records: its name, and the operators that were fused.
 *
 *     graph_id_map     name h @24 | graph u32 @32 | model u32 @36
 *     fusion_op_info   name h @24 | count u32 @32 | 5 sizes u64 @36 | the original operators, h each @76
 */
#include "base/buffer.h"
#include "import/msprof/host.h"

enum { MOST_FUSED = 8 };

static void read_names(Host *host)
{
    Msprof *capture = host->capture;
    Records records = host_records(host, RAW_GRAPH_NAMES);
    for (const uint8_t *record; (record = records_next(&records));) {
        StrId name = host_hashed_text(host, load_u64(record + 24));
        *map_at(&capture->model_names, &capture->arena, load_u32(record + 36)) = name;
    }
}

static StrId join_originals(Host *host, const uint8_t *record, Buffer *text)
{
    text->len = 0;
    for (size_t i = 0; i < MIN(load_u32(record + 32), (uint32_t)MOST_FUSED); i++) {
        StrId name = host_hashed_text(host, load_u64(record + 76 + 8 * i));
        buffer_text(text, i ? ";" : "");
        buffer_str(text, msprof_text(host->capture, name));
    }
    return intern(&host->capture->strings, buffer_view(text));
}

static void read_fusions(Host *host)
{
    Msprof *capture = host->capture;
    Buffer text = {0};

    Records records = host_records(host, RAW_FUSIONS);
    for (const uint8_t *record; (record = records_next(&records));) {
        uint32_t load = call_around(host, host_thread(host, record_thread(record)), TIER_MODEL, record_ticks(record));
        if (load == NONE)
            continue;

        Fusion fusion = {
            .model = (uint32_t)host->calls.at[load].item,
            .name = host_hashed_text(host, load_u64(record + 24)),
            .originals = join_originals(host, record, &text),
        };
        memcpy(fusion.bytes, record + 36, sizeof fusion.bytes);
        *VEC_ADD(&capture->arena, &capture->fusions) = fusion;
    }
    buffer_free(&text);
}

void graphs_read(Host *host)
{
    read_names(host);
    read_fusions(host);
}
