/* `msprof --analyze=on`: the files of a capture's analyze folder. */
#include "export/msprof/communication.h"
#include "export/msprof/export.h"

static void write_files(const Communication *communication, const char *folder, const ExportOptions *options,
                        Arena *arena, Outputs *outputs)
{
    bool as_text = options->formats != FORMAT_DATABASE;
    if (as_text && (options->analysis_rules & RULE_COMMUNICATION))
        communication_write_json(communication, RULE_COMMUNICATION, arena,
                                 outputs_add(outputs, folder, "communication.json"));
    if (as_text && (options->analysis_rules & RULE_MATRIX))
        communication_write_json(communication, RULE_MATRIX, arena,
                                 outputs_add(outputs, folder, "communication_matrix.json"));

    communication_write_database(communication, options->analysis_rules, arena,
                                 database_output(outputs, folder, "communication_analyzer.db"));
}

bool msprof_analyze(const char *capture_path, const char *destination, const ExportOptions *options, Outputs *outputs,
                    Notices *notices, Error *err)
{
    Msprof capture;
    bool ok = msprof_read(&capture, capture_path, &(MsprofOptions){.skip_counters = true}, notices, err);
    Communication communication = ok ? communication_analyse(&capture, &capture.arena) : (Communication){0};

    if (communication.count)
        write_files(&communication, path_join(&capture.arena, destination, "analyze"), options, &capture.arena,
                    outputs);
    else if (ok)
        notice(notices, NOTICE_WARNING, capture_path, "nothing to analyse: %s",
               capture.collectives.count ? "level 0 does not describe the tasks of collectives" : "no collective ran");

    msprof_free(&capture);
    return ok;
}
