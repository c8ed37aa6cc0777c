/* The program's entry. A wheel has its launcher instead. */
#include "program.h"

int main(int count, char **words)
{
    return nk_program_main(count, words);
}
