/* graph.h: which events lead to which, through nesting on a line and through links. One thread at a time. */
#pragma once
#include "import/xplane/events.h"

#define NO_EVENT UINT32_MAX

typedef struct XGraph XGraph;

/* Lives in the space's arena. The space must be decoded. */
XGraph *xgraph_build(XSpace *space);

XLineRef xgraph_line_of(const XGraph *graph, uint32_t event);

/* The line whose events stand for all others of a TPU core: its steps, or else its programs. NULL if it has neither. */
XLine *xplane_leading_line(const XPlane *plane);

/* Gives `flags` to the event and to all that it leads to, stopping at those that have them. If the flags include
 * EVENT_HAS_GROUP, those events get `group` too. */
void xgraph_spread(XGraph *graph, uint32_t from, unsigned flags, int32_t group);

/* The spreading of a group has stopped at an event of another. A pair may be listed many times. */
typedef struct {
    int32_t group, met;
} XMeeting;

typedef VEC(XMeeting) XMeetings;

XMeetings *xgraph_meetings(XGraph *graph);

typedef bool EventTest(void *context, const XPlane *plane, const XEvent *event);

/* The nearest event that passes, among `from` and what leads to it; or NO_EVENT. */
uint32_t xgraph_search_back(XGraph *graph, uint32_t from, EventTest *test, void *context);
