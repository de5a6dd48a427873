/* Text in DOT, and DOT in a page. Graphviz reads HTML's entities in labels and in strings, so they serve as the
 * one escape for all three. */
#include "base/text.h"
#include "export/xprof/hlo_graph.h"
#include "import/hlo/tokens.h"

typedef struct {
    const char *text;   /* In lower case. */
    const char *entity; /* For its first character. */
} Escape;

static void write_escaped(Buffer *out, Str text, const Escape *escapes, size_t count)
{
    size_t start = 0;
    for (size_t i = 0; i < text.len; i++) {
        for (const Escape *escape = escapes; escape < escapes + count; escape++) {
            if (text.at[i] != escape->text[0] || !str_starts_any_case(str_skip(text, i), escape->text))
                continue;

            token_plain(out, (Str){text.at + start, i - start});
            buffer_text(out, escape->entity);
            start = i + 1;
        }
    }
    token_plain(out, str_skip(text, start));
}

void dot_label_text(Buffer *out, Str text)
{
    static const Escape escapes[] = {{"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"&", "&amp;"}};
    write_escaped(out, text, escapes, COUNT_OF(escapes));
}

/* A backslash matters only where it would hide the closing quote. */
void dot_string_text(Buffer *out, Str text)
{
    size_t backslashes = 0;
    while (str_cut_suffix(&text, "\\"))
        backslashes++;

    write_escaped(out, text, &(Escape){"\"", "&quot;"}, 1);
    while (backslashes--)
        buffer_text(out, "&#92;");
}

/* The page loads nothing from elsewhere. Where Graphviz is not served beside it, it shows the DOT. */
static const char page_start[] = "<!DOCTYPE html>\n"
                                 "<html>\n"
                                 "<head>\n"
                                 "<meta charset=\"utf-8\">\n"
                                 "<title>HLO graph</title>\n"
                                 "<style>\n"
                                 "  body { margin: 8px; }\n"
                                 "  svg text { font: 12px sans-serif; }\n"
                                 "  .node:hover polygon, .edge:hover path { stroke-width: 3px; }\n"
                                 "</style>\n"
                                 "<script src=\"viz.js\"></script>\n"
                                 "</head>\n"
                                 "<body>\n"
                                 "<pre id=\"source\"></pre>\n"
                                 "<script>\n"
                                 "const data = String.raw`";

void hlo_graph_page(Str dot, const char *engine, Buffer *out)
{
    static const Escape escapes[] = {{"`", "&#96;"}, {"${", "&#36;"}, {"<!--", "&lt;"}, {"</script", "&lt;"}};

    buffer_text(out, page_start);
    write_escaped(out, dot, escapes, COUNT_OF(escapes));
    buffer_printf(
        out,
        "`;\n"
        "const source = document.getElementById(\"source\");\n"
        "source.textContent = data;\n"
        "window.Viz?.instance().then(viz => source.replaceWith(viz.renderSVGElement(data, {engine: \"%s\"})));\n"
        "</script>\n"
        "</body>\n"
        "</html>\n",
        engine);
}
