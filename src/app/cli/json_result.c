#include "app/cli/json_result.h"

#include "app/cli/console.h"
#include "export/report/report_json.h"

void print_json_object(Buffer *out)
{
    json_close(out, '}');
    json_finish(out);
    buffer_char(out, '\n');
    console_print(out);
}

void print_json_result(Buffer *out, Notices *notices)
{
    notices_json(out, notices);
    print_json_object(out);
}

void print_json_error(const Error *err)
{
    Buffer out = {0};
    json_open(&out, '{');
    json_open(json_key(&out, "error"), '{');
    json_int(json_key(&out, "code"), err->status);
    json_untrusted(json_key(&out, "message"), str_of(err->message));
    json_close(&out, '}');

    print_json_object(&out);
    buffer_free(&out);
}
