#include "capture/health_words.h"

#define EXPORT_AGAIN \
    {"export again from the raw data, or copy the results again", "请用原始数据重新导出，或重新拷贝结果文件"}
#define COPY_AGAIN                                                                            \
    {"copy the damaged files again if the originals exist; every whole record is still used", \
     "如原文件仍在，请重新拷贝受损文件；完整的记录仍会被使用"}

const FindingWords finding_words[FINDING_KIND_COUNT] = {
    [FINDING_LOCKED] = {"locked",
                        {"the db is locked", "数据库被锁定"},
                        {"profiling has to finish before it is parsed", "请等待采集结束后再解析"}},
    [FINDING_NO_EVENTS] = {"no_events",
                           {"no database holds events", "数据库中没有事件"},
                           {"turn profiling on while the server runs, then collect again",
                            "请在服务运行期间开启采集，然后重新采集"}},
    [FINDING_NO_PLANES] = {"no_planes",
                           {"holds no readable profile", "没有可读取的 profile"},
                           {"copy the file again, as binary, or collect again",
                            "请以二进制方式重新拷贝文件，或重新采集"}},
    [FINDING_NOT_STOPPED] = {"not_stopped",
                             {"collection did not stop normally", "采集未正常停止"},
                             {"check that the job reaches profiler.stop(), then collect again",
                              "请检查程序是否执行到 profiler.stop()，然后重新采集"}},
    [FINDING_NOT_ENDED] = {"not_ended",
                           {"collection did not end normally", "采集未正常结束"},
                           {"let the job and msprof exit by themselves, then collect again",
                            "请让程序和 msprof 正常退出，然后重新采集"}},
    [FINDING_NOT_PARSED] = {"not_parsed",
                            {"not parsed yet", "尚未解析"},
                            {"parse it with the command below, or with --fix", "请用下方命令或 --fix 解析"}},
    [FINDING_NO_RAW_DATA] = {"no_raw_data",
                             {"absent, and there is no raw data to parse", "缺失，且没有可解析的原始数据"},
                             {"copy the whole capture, with its data folders", "请拷贝包含数据目录的完整采集结果"}},
    [FINDING_NO_TIMELINE] = {"no_timeline",
                             {"absent, which blocks timeline analysis", "缺失，无法分析时间线"},
                             EXPORT_AGAIN},
    [FINDING_NO_OPERATORS] = {"no_operators",
                              {"absent, which blocks operator analysis", "缺失，无法分析算子"},
                              EXPORT_AGAIN},
    [FINDING_NO_DATABASE] = {"no_database",
                             {"absent, which blocks timeline and operator analysis from the database",
                              "缺失，无法基于数据库分析时间线和算子"},
                             EXPORT_AGAIN},
    [FINDING_PROFILER_ERROR] = {"profiler_error",
                                {"the profiler recorded an error", "profiler 记录了错误"},
                                {"remove the cause of the profiler's error, then collect again",
                                 "请排除 profiler 报错的原因，然后重新采集"}},
    [FINDING_DROPPED_EVENTS] = {"dropped_events",
                                {"the profiler dropped events", "profiler 丢弃了事件"},
                                {"collect fewer steps, or raise the profiler's limit on events",
                                 "请减少采集的迭代数，或调高 profiler 的事件上限"}},
    [FINDING_EMPTY] = {"empty", {"empty", "为空"}, COPY_AGAIN},
    [FINDING_UNREADABLE] = {"unreadable", {"cannot be read", "无法读取"}, COPY_AGAIN},
    [FINDING_CUT_RESULT] = {"cut_off", {"cut off", "被截断"}, EXPORT_AGAIN},
    [FINDING_CUT_RECORDS] = {"partial_record",
                             {"cut short, or ends in a partial record", "被截断，或末尾记录不完整"},
                             COPY_AGAIN},
    [FINDING_LOST_SLICE] = {"lost_slice",
                            {"this slice or the one before it is missing", "该分片或前一分片缺失"},
                            COPY_AGAIN},
    [FINDING_CUT_PLANE] = {"cut_off", {"cut off", "被截断"}, COPY_AGAIN},
};

const Phrase analysis_names[ANALYSIS_COUNT] = {
    [ANALYSIS_TIMELINE] = {"timeline", "时间线"},
    [ANALYSIS_OPERATORS] = {"operators", "算子耗时"},
    [ANALYSIS_STEPS] = {"steps", "迭代耗时"},
    [ANALYSIS_COMMUNICATION] = {"bandwidth", "通信带宽"},
    [ANALYSIS_COUNTERS] = {"counters", "AI Core 指标"},
    [ANALYSIS_SHAPES] = {"shapes", "算子形状"},
    [ANALYSIS_MEMORY] = {"memory", "内存"},
    [ANALYSIS_STACKS] = {"stacks", "调用栈"},
    [ANALYSIS_MODULES] = {"modules", "模块"},
};

const char *const status_names[] = {
    [HEALTH_VALID] = "valid", [HEALTH_UNPARSED] = "unparsed", [HEALTH_INVALID] = "invalid"};

bool settings_allow(const FrameworkSettings *settings, Analysis analysis)
{
    bool has_kernels = settings->on_device && settings->level >= PROFILER_LEVEL_0;
    bool has_details = settings->on_device && settings->level >= PROFILER_LEVEL_1;
    const bool allowed[ANALYSIS_COUNT] = {
        [ANALYSIS_TIMELINE] = true,
        [ANALYSIS_OPERATORS] = has_kernels,
        [ANALYSIS_STEPS] = has_kernels && settings->on_host && settings->steps > 0,
        [ANALYSIS_COMMUNICATION] = has_details,
        [ANALYSIS_COUNTERS] = has_kernels && settings->has_counters,
        [ANALYSIS_SHAPES] = has_details || (settings->on_host && settings->record_shapes),
        [ANALYSIS_MEMORY] = settings->profile_memory,
        [ANALYSIS_STACKS] = settings->on_host && settings->with_stack,
        [ANALYSIS_MODULES] = settings->on_host && settings->with_modules,
    };
    return allowed[analysis];
}

const char *level_name(ProfilerLevel level)
{
    static const char *const names[] = {"Level_none", "Level0", "Level1", "Level2"};
    return names[level - PROFILER_LEVEL_NONE];
}

const char *finding_text(const Finding *finding, Language language, Arena *arena)
{
    const char *colon = !*finding->subject ? "" : language == LANGUAGE_CHINESE ? "：" : ": ";
    const char *text =
        arena_printf(arena, "%s%s%s", finding->subject, colon, finding_words[finding->kind].problem[language]);
    return finding->detail ? arena_printf(arena, "%s (%s)", text, finding->detail) : text;
}
