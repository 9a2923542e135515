// What opspec's kernels are written in. The device and the host differ only here.
// It includes no header: bare NVRTC has none, and the host compiles faster without.
#ifndef OPSPEC_H
#define OPSPEC_H

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#ifdef __CUDACC__
#include "device.h"
#else
#include "host.h"
#endif

#include "elementary.inc"
#include "common.h"
#include "bands.h"

#ifndef __CUDACC__
#include "vectors.h"
#endif

#endif
