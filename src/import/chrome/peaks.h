/* peaks.h: the makers' figures for GPUs, which a PyTorch trace names but does not rate. */
#pragma once
#include "model/profile.h"

/* Leaves the peaks of a chip that it does not know as they are. */
void set_peaks_by_name(Device *device, Str name);
