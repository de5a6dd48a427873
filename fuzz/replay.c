/* `fuzz --target=NAME FILE ...` for compilers without libFuzzer. */
#include <stdio.h>

#include "base/mapping.h"
#include "codec/input.h"
#include "fuzz.h"

int main(int count, char **args)
{
    LLVMFuzzerInitialize(&count, &args);
    for (int i = 2; i < count; i++) {
        Input input;
        Mapping file;
        Error err;
        fprintf(stderr, "Running: %s\n", args[i]);
        require(input_open(&input, args[i], &err) && mapping_open(&file, input.fd, input.stored_size), "a file");
        input_close(&input);

        LLVMFuzzerTestOneInput((const uint8_t *)file.bytes.at, file.bytes.len);
        mapping_close(&file);
    }
    return 0;
}
