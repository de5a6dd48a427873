/* perfetto.h: field numbers and values of perfetto_trace.proto. */
#pragma once

enum { TRACE_PACKET = 1 };
enum {
    PACKET_CLOCKS = 6,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_STRINGS = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60
};
enum { SEQUENCE_STARTS = 1, SEQUENCE_CONTINUES = 2 };
enum { CLOCKS_CLOCK = 1, CLOCK_ID = 1, CLOCK_TIME = 2, UNIX_CLOCK = 1, TRACE_CLOCK = 6 };
enum { TRACK_ID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_PARENT = 5, TRACK_COUNTER = 8 };
enum { PROCESS_ID = 1, PROCESS_NAME = 6 };
enum { COUNTER_UNIT = 6, COUNTER_AXIS = 7 };

/* A string is written once, into one of these tables, and from then on named by its id. */
typedef enum { STRINGS_CATEGORY = 1, STRINGS_NAME = 2, STRINGS_KEY = 3, STRINGS_VALUE = 29 } StringTable;
enum { STRING_ID = 1, STRING_TEXT = 2 };

/* A TrackEvent, and its DebugAnnotations. */
enum {
    SLICE_CATEGORY = 3,
    SLICE_NOTE = 4,
    SLICE_TYPE = 9,
    SLICE_NAME = 10,
    SLICE_TRACK = 11,
    SLICE_COUNT = 30,
    SLICE_REAL = 44,
    SLICE_FLOW = 47,
    SLICE_FLOW_END = 48
};
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { NOTE_NAME = 1, NOTE_UINT = 3, NOTE_INT = 4, NOTE_REAL = 5, NOTE_ITEM = 12, NOTE_TEXT = 17 };
