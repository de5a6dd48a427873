/* samplers.h: what a device or the host measures at intervals. Each sampler is a row of `samplers`. */
#pragma once
#include "base/arena.h"

typedef enum {
    SAMPLER_HBM,
    SAMPLER_LLC,
    SAMPLER_DDR,
    SAMPLER_QOS,
    SAMPLER_ACCELERATORS,
    SAMPLER_BUSIEST_ACCELERATOR,
    SAMPLER_SOC,
    SAMPLER_PCIE,
    SAMPLER_HCCS,
    SAMPLER_NIC,
    SAMPLER_ROCE,
    /* On the host: */
    SAMPLER_HOST_CPU,
    SAMPLER_HOST_MEMORY,
    SAMPLER_HOST_DISK,
    SAMPLER_HOST_NETWORK,
    SAMPLER_COUNT,
} SamplerKind;

/* The fields of samplers that have several. Rates are in MB/s on a device, and in KB/s on the host. */
enum { LLC_HIT_RATIO, LLC_RATE, LLC_FIELDS };
enum { DDR_READ, DDR_WRITE, DDR_FIELDS };
enum { LEVEL_READ, LEVEL_WRITE, LEVEL_PENDING_READS, LEVEL_PENDING_WRITES, LEVEL_FIELDS };
enum { SOC_L2_BUFFER, SOC_MATA, SOC_FIELDS };
enum { HCCS_SENT, HCCS_RECEIVED, HCCS_FIELDS };
enum { DISK_READ, DISK_WRITE, DISK_PERCENT, DISK_FIELDS };
enum { NETWORK_PERCENT, NETWORK_RATE, NETWORK_FIELDS };

/* For each kind of PCIe traffic: its least, most and mean in bytes per µs or ns, then the mean in MB/s or µs. */
enum {
    PCIE_TX_POST,
    PCIE_TX_NONPOST,
    PCIE_TX_CPL,
    PCIE_LATENCY,
    PCIE_RX_POST,
    PCIE_RX_NONPOST,
    PCIE_RX_CPL,
    PCIE_KINDS
};
enum { PCIE_LEAST, PCIE_MOST, PCIE_MEAN, PCIE_SHOWN, PCIE_FIGURES };
enum { PCIE_ZERO = PCIE_KINDS * PCIE_FIGURES, PCIE_FIELDS };
#define PCIE_FIELD(kind, figure) (PCIE_FIGURES * (kind) + (figure))

/* A port has its speed in Mbit/s, then these for what it received, and then these for what it sent. */
enum {
    PORT_PACKET_RATE,
    PORT_BYTE_RATE,
    PORT_PACKETS,
    PORT_BYTES,
    PORT_ERRORS,
    PORT_DROPS,
    PORT_USED_RATIO,
    PORT_ERROR_RATIO,
    PORT_DROP_RATIO,
    PORT_FIGURES,
};
enum { PORT_SPEED, PORT_RX, PORT_TX = PORT_RX + PORT_FIGURES, PORT_FIELDS = PORT_TX + PORT_FIGURES };

/* The label of the host's CPUs taken together. */
#define ALL_CPUS "Avg"

/* One of the things that a sampler measures: a memory stack in one direction, a port, a CPU. */
typedef struct {
    int device; /* Or MSPROF_HOST. */
    uint32_t number;
    const char *label;
    bool is_shown; /* Not all of its samples are hidden. */
} SamplePart;

typedef struct {
    int64_t time_ns;
    uint32_t part;
    bool is_hidden; /* It predates the capture or is void, and counts only in summaries. */
} Measurement;

typedef struct {
    Arena arena;
    VEC(SamplePart) parts; /* By device. */
    VEC(Measurement) rows; /* By device, and for each part by time. */
    VEC(double) fields;    /* `width` for each row. */
    size_t width;
    double capacity; /* What the host has: CPUs, KB of memory, or KB/s of network. */
} Measurements;

static inline const double *sample_fields(const Measurements *samples, const Measurement *sample)
{
    return samples->fields.at + (size_t)(sample - samples->rows.at) * samples->width;
}

/* In names, "#" stands for a part's number and "@" for its label. */
const char *sample_part_name(Arena *arena, const SamplePart *part, const char *pattern);

enum { MOST_TRACKS = 4, MOST_TRACK_FIGURES = 4 };

typedef struct {
    const char *key; /* msprof's. */
    uint8_t field;
    const char *title; /* Of a counter that shows it alone, or NULL if it says nothing. */
} TrackFigure;

typedef struct {
    const char *name;  /* msprof's. */
    const char *label; /* Only parts with this label have the track. NULL stands for any. */
    TrackFigure figures[MOST_TRACK_FIGURES];
} SampleTrack;

static inline bool track_shows_part(const SampleTrack *track, const SamplePart *part)
{
    return track->name && part->is_shown && (!track->label || strcmp(track->label, part->label) == 0);
}

typedef struct Sampling Sampling;

typedef struct {
    const char *name;
    void (*read)(Sampling *sampling);
    size_t width;
    bool counts; /* Its fields are integers. */
    SampleTrack tracks[MOST_TRACKS];
} Sampler;

extern const Sampler samplers[SAMPLER_COUNT];
