/* A heated room as an FMI 2.0 co-simulation unit:
 *     capacity * dT/dt = power - loss * (T - outside)
 * Each step is solved exactly. With -DEULER it is not, and the step size shows in the result. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fmi2Functions.h"

/* Value references, as in modelDescription.xml. */
enum { TEMPERATURE, POWER, INITIAL, OUTSIDE, LOSS, CAPACITY, COUNT };
static const double START[COUNT] = {0, 0, 20, 5, 50, 1e5};

typedef struct {
    double value[COUNT];
    fmi2CallbackLogger log;
} Room;

const char *fmi2GetVersion(void) { return fmi2Version; }
const char *fmi2GetTypesPlatform(void) { return fmi2TypesPlatform; }

fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                              const fmi2CallbackFunctions *callbacks, fmi2Boolean visible,
                              fmi2Boolean logging) {
    Room *room = malloc(sizeof *room);
    if (room) {
        room->log = callbacks->logger;
        fmi2Reset(room);
    }
    return room;
}

void fmi2FreeInstance(fmi2Component c) { free(c); }

fmi2Status fmi2Reset(fmi2Component c) {
    memcpy(((Room *)c)->value, START, sizeof START);
    return fmi2OK;
}

fmi2Status fmi2ExitInitializationMode(fmi2Component c) {
    Room *room = c;
    if (room->value[LOSS] <= 0 || room->value[CAPACITY] <= 0) {
        room->log(NULL, "room", fmi2Error, "error", "loss and capacity must be positive");
        return fmi2Error;
    }
    room->value[TEMPERATURE] = room->value[INITIAL];
    return fmi2OK;
}

fmi2Status fmi2DoStep(fmi2Component c, fmi2Real now, fmi2Real step, fmi2Boolean final) {
    double *v = ((Room *)c)->value;
    double settled = v[OUTSIDE] + v[POWER] / v[LOSS], decay = step * v[LOSS] / v[CAPACITY];
#ifdef EULER
    v[TEMPERATURE] += (settled - v[TEMPERATURE]) * decay;
#else
    v[TEMPERATURE] += (settled - v[TEMPERATURE]) * -expm1(-decay);
#endif
    return fmi2OK;
}

fmi2Status fmi2GetReal(fmi2Component c, const fmi2ValueReference vr[], size_t n, fmi2Real out[]) {
    for (size_t i = 0; i < n; i++) {
        if (vr[i] >= COUNT) return fmi2Error;
        out[i] = ((Room *)c)->value[vr[i]];
    }
    return fmi2OK;
}

fmi2Status fmi2SetReal(fmi2Component c, const fmi2ValueReference vr[], size_t n,
                       const fmi2Real in[]) {
    for (size_t i = 0; i < n; i++) {
        if (vr[i] >= COUNT) return fmi2Error;
        ((Room *)c)->value[vr[i]] = in[i];
    }
    return fmi2OK;
}

/* The standard wants every function exported, including those with nothing to do here. */
#define NOTHING(name, ...) fmi2Status name(fmi2Component c, ##__VA_ARGS__) { return fmi2OK; }
#define UNSUPPORTED(name, ...) fmi2Status name(fmi2Component c, __VA_ARGS__) { return fmi2Error; }
#define REFERENCES const fmi2ValueReference vr[], size_t n

NOTHING(fmi2SetDebugLogging, fmi2Boolean on, size_t n, const fmi2String categories[])
NOTHING(fmi2SetupExperiment, fmi2Boolean a, fmi2Real tolerance, fmi2Real start, fmi2Boolean b,
        fmi2Real stop)
NOTHING(fmi2EnterInitializationMode)
NOTHING(fmi2Terminate)
NOTHING(fmi2CancelStep)
UNSUPPORTED(fmi2GetInteger, REFERENCES, fmi2Integer v[])
UNSUPPORTED(fmi2GetBoolean, REFERENCES, fmi2Boolean v[])
UNSUPPORTED(fmi2GetString, REFERENCES, fmi2String v[])
UNSUPPORTED(fmi2SetInteger, REFERENCES, const fmi2Integer v[])
UNSUPPORTED(fmi2SetBoolean, REFERENCES, const fmi2Boolean v[])
UNSUPPORTED(fmi2SetString, REFERENCES, const fmi2String v[])
UNSUPPORTED(fmi2GetFMUstate, fmi2FMUstate *state)
UNSUPPORTED(fmi2SetFMUstate, fmi2FMUstate state)
UNSUPPORTED(fmi2FreeFMUstate, fmi2FMUstate *state)
UNSUPPORTED(fmi2SerializedFMUstateSize, fmi2FMUstate state, size_t *size)
UNSUPPORTED(fmi2SerializeFMUstate, fmi2FMUstate state, fmi2Byte bytes[], size_t size)
UNSUPPORTED(fmi2DeSerializeFMUstate, const fmi2Byte bytes[], size_t size, fmi2FMUstate *state)
UNSUPPORTED(fmi2GetDirectionalDerivative, REFERENCES, const fmi2ValueReference known[], size_t m,
            const fmi2Real seed[], fmi2Real v[])
UNSUPPORTED(fmi2SetRealInputDerivatives, REFERENCES, const fmi2Integer order[], const fmi2Real v[])
UNSUPPORTED(fmi2GetRealOutputDerivatives, REFERENCES, const fmi2Integer order[], fmi2Real v[])
UNSUPPORTED(fmi2GetStatus, const fmi2StatusKind kind, fmi2Status *v)
UNSUPPORTED(fmi2GetRealStatus, const fmi2StatusKind kind, fmi2Real *v)
UNSUPPORTED(fmi2GetIntegerStatus, const fmi2StatusKind kind, fmi2Integer *v)
UNSUPPORTED(fmi2GetBooleanStatus, const fmi2StatusKind kind, fmi2Boolean *v)
UNSUPPORTED(fmi2GetStringStatus, const fmi2StatusKind kind, fmi2String *v)
