#include <inttypes.h>

#include "base/interner.h"
#include "base/sort.h"
#include "base/text.h"
#include "capture/health_words.h"

/* JSON lists them all. */
enum { MOST_NAMED = 8, MOST_PROBLEMS_SHOWN = 12 };

#define SAY(english, chinese) (writer->report->language == LANGUAGE_CHINESE ? (chinese) : (english))

typedef struct {
    HealthReport *report;
    const Healths *healths;
    Arena *arena;
} Writer;

static const char *join(Arena *arena, const PathList *parts, const char *separator, size_t most, Language language)
{
    Buffer text = {0};
    for (size_t i = 0; i < MIN(parts->count, most); i++)
        buffer_printf(&text, "%s%s", i ? separator : "", parts->at[i]);
    if (parts->count > most)
        buffer_printf(&text, language == LANGUAGE_CHINESE ? "，另有 %zu 项" : " and %zu more", parts->count - most);

    return buffer_keep(&text, arena).at;
}

static const char *list(const Writer *writer, const PathList *parts, size_t most)
{
    return join(writer->arena, parts, SAY(", ", "、"), most, writer->report->language);
}

static void add_line(Writer *writer, ReportLine line, const char *text)
{
    PathList *parts = &writer->report->lines[line];
    for (size_t i = 0; line == LINE_ADVICE && i < parts->count; i++)
        if (strcmp(parts->at[i], text) == 0)
            return;
    *VEC_ADD(writer->arena, parts) = text;
}

static const char *name_of(const Writer *writer, const Health *health)
{
    return health->rank >= 0 ? arena_printf(writer->arena, "rank %" PRId64, health->rank) : path_name(health->path);
}

/* `text`, followed by which captures it is about, unless that is all of them. */
static const char *about(const Writer *writer, const char *text, const PathList *names)
{
    if (!names->count || names->count == writer->healths->count)
        return text;
    return arena_printf(writer->arena, SAY("%s (%s)", "%s（%s）"), text, list(writer, names, MOST_NAMED));
}

static void describe_type(Writer *writer)
{
    const char *const names[] = {"msprof", SAY("framework profiler (PyTorch)", "框架 profiler（PyTorch）"),
                                 SAY("framework profiler (MindSpore)", "框架 profiler（MindSpore）")};
    bool seen[COUNT_OF(names)] = {false};
    PathList kinds = {0};
    size_t hosts = 0, traces = 0;

    FOR_EACH (health, writer->healths) {
        hosts += health->kind == CAPTURE_XPLANE;
        traces += health->kind == CAPTURE_CHROME;
        if (health->kind == CAPTURE_XPLANE || health->kind == CAPTURE_CHROME)
            continue;
        if (health->kind == CAPTURE_SERVING) {
            add_line(writer, LINE_TYPE,
                     arena_printf(writer->arena,
                                  SAY("serving profiler, %zu databases", "服务化 profiler，%zu 个数据库"),
                                  health->database_count));
            continue;
        }

        size_t kind = health->is_framework ? 1 + health->framework : 0;
        if (!seen[kind])
            *VEC_ADD(writer->arena, &kinds) = names[kind];
        seen[kind] = true;
        writer->report->card_count += MAX(health->devices.count, 1);
    }

    if (hosts)
        add_line(writer, LINE_TYPE,
                 hosts == 1 ? SAY("XPlane, one host", "XPlane，单机")
                            : arena_printf(writer->arena, SAY("XPlane, %zu hosts", "XPlane，多机（%zu 台）"), hosts));

    if (traces)
        add_line(writer, LINE_TYPE,
                 traces == 1
                     ? SAY("Chrome trace, one file", "Chrome trace，单个文件")
                     : arena_printf(writer->arena, SAY("Chrome trace, %zu files", "Chrome trace，%zu 个文件"), traces));

    size_t cards = writer->report->card_count;
    const char *count =
        cards == 1 ? SAY("one card", "单卡") : arena_printf(writer->arena, SAY("%zu cards", "多卡（%zu 卡）"), cards);
    if (cards)
        add_line(writer, LINE_TYPE,
                 arena_printf(writer->arena, SAY("%s, %s", "%s，%s"), list(writer, &kinds, COUNT_OF(names)), count));
}

static void describe_status(Writer *writer)
{
    HealthReport *report = writer->report;
    FOR_EACH (health, writer->healths) {
        report->status = MAX(report->status, health->status);
        report->is_damaged |= health_is_damaged(health);
    }

    PathList worst = {0};
    FOR_EACH (health, writer->healths)
        if (health->status == report->status)
            *VEC_ADD(writer->arena, &worst) = name_of(writer, health);
    add_line(writer, LINE_STATUS, about(writer, status_names[report->status], &worst));
}

static const char *settings_text(const Writer *writer, const FrameworkSettings *settings)
{
    const char *on = SAY("on", "开"), *off = SAY("off", "关");
    const char *steps = settings->steps
                            ? arena_printf(writer->arena, SAY("%" PRId64 " %s", "%" PRId64 " 个%s"), settings->steps,
                                           SAY(settings->steps == 1 ? "step" : "steps", "迭代"))
                            : SAY("no schedule", "未设置 schedule");

    return arena_printf(writer->arena, "%s, with_stack %s, with_modules %s, record_shapes %s, profile_memory %s, %s",
                        level_name(settings->level), settings->with_stack ? on : off, settings->with_modules ? on : off,
                        settings->record_shapes ? on : off, settings->profile_memory ? on : off, steps);
}

static void describe_settings(Writer *writer)
{
    HealthReport *report = writer->report;
    Interner texts;
    Map counts = {0};
    interner_init(&texts, writer->arena);
    StrId *ids = ARENA_ARRAY(writer->arena, StrId, writer->healths->count), commonest = STR_EMPTY;

    FOR_EACH (health, writer->healths) {
        StrId id = ids[health - writer->healths->at] =
            health->settings.known ? intern_text(&texts, settings_text(writer, &health->settings)) : STR_EMPTY;
        uint32_t count = id ? ++*map_at(&counts, writer->arena, id) : 0;
        if (count > map_get(&counts, commonest)) {
            commonest = id;
            report->typical = health;
        }
    }
    if (!report->typical)
        return;

    PathList allowed = {0}, odd = {0};
    for (Analysis analysis = 0; analysis < ANALYSIS_COUNT; analysis++)
        if (settings_allow(&report->typical->settings, analysis))
            *VEC_ADD(writer->arena, &allowed) = analysis_names[analysis][report->language];
    for (size_t i = 0; i < writer->healths->count; i++)
        if (ids[i] && ids[i] != commonest)
            *VEC_ADD(writer->arena, &odd) = name_of(writer, &writer->healths->at[i]);

    add_line(writer, LINE_CONFIG, interned(&texts, commonest).at);
    add_line(writer, LINE_CONFIG,
             arena_printf(writer->arena, SAY("allows analysis of %s", "可分析：%s"),
                          list(writer, &allowed, ANALYSIS_COUNT)));
    if (odd.count)
        add_line(writer, LINE_CONFIG, about(writer, SAY("other settings were used too", "部分卡的配置不同"), &odd));
}

/* Captures with the same finding share an entry, and the gravest kinds come first. */
static void describe_findings(Writer *writer)
{
    Language language = writer->report->language;
    Interner texts;
    interner_init(&texts, writer->arena);
    VEC(struct {
        uint32_t kind;
        StrId text;
        PathList names;
    }) groups = {0};

    FOR_EACH (health, writer->healths) {
        FOR_EACH (finding, &health->findings) {
            StrId id = intern_text(&texts, finding_text(finding, language, writer->arena));
            if (id > groups.count)
                *VEC_ADD(writer->arena, &groups) = (__typeof__(*groups.at)){.kind = finding->kind, .text = id};
            if (health->kind != CAPTURE_XPLANE && health->kind != CAPTURE_CHROME) /* Its findings name it. */
                *VEC_ADD(writer->arena, &groups.at[id - 1].names) = name_of(writer, health);
        }
    }
    VEC_SORT_BY(&groups, kind);

    FOR_EACH (group, &groups) {
        add_line(writer, LINE_MISSING, about(writer, interned(&texts, group->text).at, &group->names));
        add_line(writer, LINE_ADVICE, finding_words[group->kind].advice[language]);
    }
}

static void add_gap(const Writer *writer, PathList *gaps, int64_t first, int64_t end)
{
    if (first < end)
        *VEC_ADD(writer->arena, gaps) = end - first == 1
                                            ? arena_printf(writer->arena, "%" PRId64, first)
                                            : arena_printf(writer->arena, "%" PRId64 "-%" PRId64, first, end - 1);
}

/* The captures of one folder are one job. Those that do not say their rank may be the ones that seem to be missing. */
static void describe_job(Writer *writer, const Health *first, size_t count, const char *folder)
{
    VEC(SortEntry) ranks = {0};
    int64_t world_size = 0, next = 0, absent = 0;
    for (const Health *health = first; health < first + count; health++) {
        world_size = MAX(world_size, MIN(health->world_size, INT32_MAX));
        if (health->rank >= 0 && health->rank < INT32_MAX)
            *VEC_ADD(writer->arena, &ranks) = (SortEntry){(uint64_t)health->rank, 0};
    }
    sort_entries(ranks.at, ranks.count);

    PathList gaps = {0};
    next = ranks.count && !world_size ? (int64_t)ranks.at[0].key : 0;
    for (size_t i = 0; ranks.count && i <= ranks.count; i++) {
        int64_t rank = i < ranks.count ? (int64_t)ranks.at[i].key : world_size;
        add_gap(writer, &gaps, next, rank);
        absent += MAX(rank - next, 0);
        next = rank + 1;
    }
    if (absent <= (int64_t)(count - ranks.count))
        return;

    const char *text = arena_printf(writer->arena, SAY("rank %s: no capture", "rank %s：没有采集数据"),
                                    list(writer, &gaps, MOST_NAMED));
    add_line(writer, LINE_MISSING,
             count == writer->healths->count ? text : arena_printf(writer->arena, "%s (%s)", text, folder));
    add_line(writer, LINE_ADVICE,
             SAY("copy the other ranks' folders here to compare all ranks",
                 "如需对比所有卡，请把其余 rank 的目录拷贝到此处"));
}

static void describe_missing_ranks(Writer *writer)
{
    const Health *healths = writer->healths->at;
    for (size_t first = 0, end = 0; first < writer->healths->count; first = end) {
        const char *folder = path_parent(writer->arena, healths[first].path);
        while (end < writer->healths->count && strcmp(path_parent(writer->arena, healths[end].path), folder) == 0)
            end++;
        describe_job(writer, healths + first, end - first, folder);
    }
}

/* As one word of a POSIX shell, which no command takes for an option. */
static const char *quoted(Arena *arena, const char *path)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./+,:@%";
    path = *path == '-' ? path_join(arena, ".", path) : path;
    return path[strspn(path, plain)] ? shell_quoted(arena, str_of(path)) : path;
}

static bool needs_export(const Health *health)
{
    FOR_EACH (finding, &health->findings) {
        FindingKind kind = finding->kind;
        if (kind == FINDING_NOT_PARSED ||
            (health->has_raw_data &&
             ((kind >= FINDING_NO_TIMELINE && kind <= FINDING_NO_DATABASE) || kind == FINDING_CUT_RESULT)))
            return true;
    }
    return false;
}

static void describe_next_step(Writer *writer, const char *path)
{
    size_t count = 0;
    const char *only = NULL;
    FOR_EACH (health, writer->healths) {
        count += needs_export(health);
        only = needs_export(health) ? health->path : only;
    }

    if (count)
        add_line(writer, LINE_NEXT,
                 arena_printf(writer->arena, "anyprof export %s", quoted(writer->arena, count == 1 ? only : path)));
    else if (writer->report->status == HEALTH_VALID)
        add_line(writer, LINE_NEXT, arena_printf(writer->arena, "anyprof report %s", quoted(writer->arena, path)));
}

HealthReport health_report(const char *path, const Healths *healths, bool whole_job, Language language, Arena *arena)
{
    HealthReport report = {.language = language, .healths = healths};
    Writer writer = {&report, healths, arena};

    describe_type(&writer);
    describe_status(&writer);
    describe_settings(&writer);
    describe_findings(&writer);
    if (whole_job)
        describe_missing_ranks(&writer);
    describe_next_step(&writer, path);
    return report;
}

const char *health_line_label(const HealthReport *report, ReportLine line)
{
    static const Phrase labels[REPORT_LINES] = {
        {"Type:    ", "【类型】"}, {"Status:  ", "【状态】"}, {"Config:  ", "【配置】"},
        {"Missing: ", "【缺失】"}, {"Advice:  ", "【建议】"}, {"Next:    ", "【下一步】"},
    };
    return labels[line][report->language];
}

const char *health_line_text(const HealthReport *report, ReportLine line, Arena *arena)
{
    return join(arena, &report->lines[line], report->language == LANGUAGE_CHINESE ? "；" : "; ", MOST_PROBLEMS_SHOWN,
                report->language);
}
