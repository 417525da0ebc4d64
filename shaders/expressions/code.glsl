// The code and the arguments of the dispatch's expression. A specialised kernel has the code as
// constants, so that the driver compiles the expression. A general kernel interprets it.

#include "shaders/expressions/args.h"

#ifdef POLLED
expression_args expression; // serve.glsl sets this for each job.
#else
layout(buffer_reference, scalar, buffer_reference_align = 8) restrict readonly buffer Expressions {
    expression_args at[];
};

#define expression Expressions(expression_table).at[gl_WorkGroupID.z]
#endif

#ifdef GENERAL
#define CODE_WORD(name, index) uint name = expression.code[index]
#define EACH_SOURCE(function) UNROLLED(source, SOURCES) function(source)
#else
#define CODE_WORD(name, index) layout(constant_id = ID_CODE + index) const uint name = 0

#define FOUR_TIMES(macro, a, b, c, d) macro(a) macro(b) macro(c) macro(d)
#define FOR_INSTRUCTIONS(macro)                                                                    \
    FOUR_TIMES(macro, 0, 1, 2, 3) FOUR_TIMES(macro, 4, 5, 6, 7) FOUR_TIMES(macro, 8, 9, 10, 11)    \
    FOUR_TIMES(macro, 12, 13, 14, 15) FOUR_TIMES(macro, 16, 17, 18, 19)                            \
    FOUR_TIMES(macro, 20, 21, 22, 23)
#define DECLARE_INSTRUCTION(index) CODE_WORD(WORD_##index, CODE_INSTRUCTIONS + index);
FOR_INSTRUCTIONS(DECLARE_INSTRUCTION)
#define EACH_SOURCE(function)                                                                      \
    CALL_FOUR(function, 0, SOURCES);                                                               \
    CALL_IF(function, 4, SOURCES);                                                                 \
    CALL_IF(function, 5, SOURCES)
#endif

CODE_WORD(HEADER, CODE_HEADER);
CODE_WORD(LOW_SOURCES, CODE_SOURCES);
CODE_WORD(HIGH_SOURCES, CODE_SOURCES + 1);
DERIVED uint SOURCES = FIELD(HEADER, HEADER_SOURCES);
DERIVED uint LENGTH = FIELD(HEADER, HEADER_LENGTH);
DERIVED uint AXES = FIELD(HEADER, HEADER_AXES);
DERIVED bool HAS_LONG_POSITIONS = FIELD(HEADER, HEADER_LONG) != 0;

uint source_byte(const uint source) {
    return mix(LOW_SOURCES, HIGH_SOURCES, source >= 4) >> source % 4 * 8 & 255u;
}

uint source_type(const uint source) {
    return TYPE_FIELD(source_byte(source), 0);
}

uint source_spacing(const uint source) {
    return source_byte(source) >> SOURCE_SPACING;
}
