#include "capture/health_words.h"
#include "codec/json_write.h"

static void add_number_or_null(Buffer *out, int64_t value, bool known)
{
    if (known)
        json_int(out, value);
    else
        json_null(out);
}

static void add_config(Buffer *out, const Health *health)
{
    if (!health || !health->settings.known) {
        json_null(out);
        return;
    }

    const FrameworkSettings *settings = &health->settings;
    json_open(out, '{');
    json_string(json_key(out, "level"), str_of(level_name(settings->level)));
    json_bool(json_key(out, "with_stack"), settings->with_stack);
    json_bool(json_key(out, "with_modules"), settings->with_modules);
    json_bool(json_key(out, "record_shapes"), settings->record_shapes);
    json_bool(json_key(out, "profile_memory"), settings->profile_memory);
    add_number_or_null(json_key(out, "steps"), settings->steps, settings->steps > 0);

    json_open(json_key(out, "export_type"), '[');
    buffer_text(out, settings->exports_text ? "\"text\"," : "");
    buffer_text(out, settings->exports_database ? "\"db\"," : "");
    json_close(out, ']');

    json_open(json_key(out, "analyses"), '[');
    for (Analysis analysis = 0; analysis < ANALYSIS_COUNT; analysis++)
        if (settings_allow(settings, analysis))
            json_string(out, str_of(analysis_names[analysis][LANGUAGE_ENGLISH]));
    json_close(out, ']');
    json_close(out, '}');
}

static const char *type_of(const Health *health)
{
    return health->kind == CAPTURE_XPLANE    ? "xplane"
           : health->kind == CAPTURE_CHROME  ? "chrome"
           : health->kind == CAPTURE_SERVING ? "serving"
           : health->is_framework            ? "framework"
                                             : "msprof";
}

static void add_capture(Buffer *out, const Health *health, Language language, Arena *arena)
{
    json_open(out, '{');
    json_untrusted(json_key(out, "path"), str_of(health->path));
    json_string(json_key(out, "type"), str_of(type_of(health)));
    if (health->is_framework)
        json_string(json_key(out, "framework"),
                    str_of(health->framework == FRAMEWORK_MINDSPORE ? "mindspore" : "pytorch"));
    add_number_or_null(json_key(out, "rank"), health->rank, health->rank >= 0);
    json_string(json_key(out, "status"), str_of(status_names[health->status]));
    add_config(json_key(out, "config"), health);

    json_open(json_key(out, "findings"), '[');
    FOR_EACH (finding, &health->findings) {
        json_open(out, '{');
        json_string(json_key(out, "kind"), str_of(finding_words[finding->kind].key));
        json_untrusted(json_key(out, "file"), str_of(finding->subject));
        json_untrusted(json_key(out, "message"), str_of(finding_text(finding, language, arena)));
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

void health_report_json(const HealthReport *report, Arena *arena, Buffer *out)
{
    const char *type = type_of(report->healths->at);
    FOR_EACH (health, report->healths)
        type = strcmp(type_of(health), type) == 0 ? type : "mixed";

    json_string(json_key(out, "type"), str_of(type));
    json_uint(json_key(out, "cards"), report->card_count);
    json_string(json_key(out, "status"), str_of(status_names[report->status]));
    json_bool(json_key(out, "damaged"), report->is_damaged);
    add_config(json_key(out, "config"), report->typical);
    json_texts(json_key(out, "missing"), report->lines[LINE_MISSING].at, report->lines[LINE_MISSING].count);
    json_texts(json_key(out, "advice"), report->lines[LINE_ADVICE].at, report->lines[LINE_ADVICE].count);

    if (report->lines[LINE_NEXT].count)
        json_untrusted(json_key(out, "next"), str_of(report->lines[LINE_NEXT].at[0]));
    else
        json_null(json_key(out, "next"));

    json_open(json_key(out, "captures"), '[');
    FOR_EACH (health, report->healths)
        add_capture(out, health, report->language, arena);
    json_close(out, ']');
}
