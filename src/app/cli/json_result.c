#include "app/cli/json_result.h"

#include "app/cli/console.h"

static void add_notices(Buffer *out, const Notices *notices, NoticeKind kind)
{
    json_open(out, '[');
    FOR_EACH (item, &notices->list) {
        if (item->kind == kind) {
            json_open(out, '{');
            json_untrusted(json_key(out, "path"), str_of(item->path));
            json_untrusted(json_key(out, "message"), str_of(item->message));
            json_close(out, '}');
        }
    }
    json_close(out, ']');
}

void print_json_object(Buffer *out)
{
    json_close(out, '}');
    json_finish(out);
    buffer_char(out, '\n');
    console_print(out);
}

void print_json_result(Buffer *out, Notices *notices)
{
    notices_settle(notices);
    json_bool(json_key(out, "partial"), notices->damage_count > 0);
    add_notices(json_key(out, "damage"), notices, NOTICE_DAMAGE);
    add_notices(json_key(out, "warnings"), notices, NOTICE_WARNING);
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
