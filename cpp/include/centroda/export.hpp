#pragma once

/* What a shared library exports; all else is hidden. This header is also valid C. */

/* Marks a public function or member function. CMake defines centroda_EXPORTS while it builds the
   shared library. Callers need no marking. */
#if !defined(centroda_EXPORTS)
#define CENTRODA_EXPORT
#elif defined(_WIN32)
#define CENTRODA_EXPORT __declspec(dllexport)
#else
#define CENTRODA_EXPORT __attribute__((visibility("default")))
#endif

/* Marks an exception, whose type must be one on both sides of the library's edge. */
#ifdef _WIN32
#define CENTRODA_EXCEPTION
#else
#define CENTRODA_EXCEPTION __attribute__((visibility("default")))
#endif
