#include "import/hlo/opcodes.h"

#include "base/sort.h"
#include "base/text.h"

#define OPCODE_ROW(id, name, operands, callees, is_elementwise) \
    {{name, sizeof(name) - 1}, operands, callees, is_elementwise},

const HloOpcodeInfo hlo_opcodes[OP_COUNT] = {HLO_OPCODES(OPCODE_ROW)};

/* The first letter settles most comparisons, without a call. */
static bool comes_before(Str a, Str b)
{
    return a.at[0] != b.at[0] ? a.at[0] < b.at[0] : str_compare(a, b) < 0;
}

HloOpcode hlo_opcode_named(Str name)
{
    if (!name.len)
        return OP_COUNT;

    size_t found;
    PARTITION_POINT(found, OP_COUNT, i, comes_before(hlo_opcodes[i].name, name));
    return found < OP_COUNT && str_equal(hlo_opcodes[found].name, name) ? (HloOpcode)found : OP_COUNT;
}
