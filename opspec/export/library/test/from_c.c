/* The header must also be plain C. */
#include "Op@name@.h"

OpspecStatus call_from_c_with_no_tensors(void) {
    const Op@name@Params params = Op@name@_default_params();
    return Op@name@_run(@null_outputs@, @null_inputs@, &params, NULL);
}
