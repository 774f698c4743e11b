/* An elevator dispatcher: a call goes to the car that is likely to reach it first.
 *
 * It reads one line for each call, whose "case" is a list of whole numbers (see bridge.py), and
 * writes the chosen car. -DFAULTY plants a fault: a car going down is never seen to have passed. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What each hindrance adds to a car's flight time, in milliseconds. */
enum { PER_STOP = 8000, WRONG_WAY = 20000, PASSED = 40000, FULL = 1000000 };

static long next_number(char **cursor) {
    *cursor += strcspn(*cursor, "-0123456789");
    return strtol(*cursor, cursor, 10);
}

static long choose_car(char *cursor) {
    long floor = next_number(&cursor), direction = next_number(&cursor);
    long best = -1, least = LONG_MAX;
    for (long left = next_number(&cursor); left > 0; left--) {
        long car = next_number(&cursor), at = next_number(&cursor);
        long heading = next_number(&cursor), stops = next_number(&cursor);
        long full = next_number(&cursor), flight = next_number(&cursor);
#ifdef FAULTY
        int passed = heading > 0 && floor < at;
#else
        int passed = (floor - at) * heading < 0;
#endif
        long cost = flight + stops * PER_STOP + full * FULL;
        cost += passed ? PASSED : heading == -direction ? WRONG_WAY : 0;
        if (cost < least) {
            least = cost;
            best = car;
        }
    }
    return best;
}

int main(void) {
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stdin) > 0) {
        printf("%ld\n", choose_car(line));
        fflush(stdout);
    }
    free(line);
    return 0;
}
