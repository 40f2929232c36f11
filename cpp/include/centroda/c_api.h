#pragma once

/* centroda for C99, and for any language that can call C.

   A function that can fail returns a status, and no exception leaves it. All text is UTF-8. A model
   never changes, so any number of threads may use one at once. */

#include <stddef.h>
#include <stdint.h>

#include "centroda/export.hpp"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

typedef enum centroda_status {
  CENTRODA_OK = 0,
  CENTRODA_INVALID_ARGUMENT = 1,
  CENTRODA_FILE_ERROR = 2, /**< It cannot be read or written, or is no usable classifier. */
  CENTRODA_CANCELLED = 3,
  CENTRODA_OUT_OF_MEMORY = 4,
  CENTRODA_INTERNAL_ERROR = 5
} centroda_status;

/** The cause of this thread's last failure, valid until its next. Never null. */
CENTRODA_EXPORT const char* centroda_error_message(void);

/** Of the library that was loaded, such as "0.3.0". */
CENTRODA_EXPORT const char* centroda_version(void);

/** Scalar types. */
enum { CENTRODA_FLOAT32 = 1, CENTRODA_FLOAT64 = 2, CENTRODA_UINT8 = 3 };

/** Layouts. CSR's indices and offsets are both int32_t or both int64_t. */
enum { CENTRODA_ROW_MAJOR = 0, CENTRODA_COLUMN_MAJOR = 1, CENTRODA_CSR32 = 2, CENTRODA_CSR64 = 3 };

/** Rows by features, which the caller owns and which are read in place. Leave unused fields 0. */
typedef struct centroda_matrix {
  const void* values;
  int32_t scalar;
  int32_t layout;
  int64_t n_rows;
  int64_t n_features;
  int64_t stride;      /**< Dense: values from one row (or column) to the next; 0: no gaps. */
  const void* indices; /**< CSR: the feature of each value. */
  const void* offsets; /**< CSR: n_rows + 1 positions in `values`. */
  int64_t n_values;    /**< CSR: the length of `values` and `indices`. */
} centroda_matrix;

typedef struct centroda_options centroda_options;
typedef struct centroda_model centroda_model;

/** Options are set by name. A fit refuses a name or a value that it does not have.

   - Both fits take the numbers alpha, max_iter, tol, n_threads and memory_budget; standardize
     "auto", "always" or "never"; and outliers "auto" or "keep".
   - CDA takes the numbers seed and n_folds; alpha "auto"; weighting "distance" or "margin"; search
     "fibonacci" or "bayes"; coding "ovo" or "ovr"; priors "equal" or "empirical"; and calibration
     "held-out" or "training".
   - Logistic regression takes the numbers C and l1_ratio; fit_intercept 0 or 1; sparsity
     "coefficients" or "features"; and class_weight "none" or "balanced". */
CENTRODA_EXPORT centroda_status centroda_options_new(centroda_options** options);
CENTRODA_EXPORT void centroda_options_free(centroda_options* options);
CENTRODA_EXPORT centroda_status centroda_options_set_number(centroda_options* options,
                                                            const char* name, double value);
CENTRODA_EXPORT centroda_status centroda_options_set_text(centroda_options* options,
                                                          const char* name, const char* value);
/** The callback gets the share of the work done, on the calling thread. Returning 0 cancels. */
CENTRODA_EXPORT centroda_status centroda_options_set_progress(
    centroda_options* options, int (*callback)(double share, void* context), void* context);

/** `labels` has a class for each row, from 0 to n_classes - 1. `weights` and `options` may be null.
   Like the loaders, these set the model to null if they fail. */
CENTRODA_EXPORT centroda_status centroda_fit_cda(const centroda_matrix* x, const int32_t* labels,
                                                 int32_t n_classes, const double* weights,
                                                 const centroda_options* options,
                                                 centroda_model** model);
CENTRODA_EXPORT centroda_status centroda_fit_logistic(const centroda_matrix* x,
                                                      const int32_t* labels, int32_t n_classes,
                                                      const double* weights,
                                                      const centroda_options* options,
                                                      centroda_model** model);

/** A model file of any one classifier without groups, from Python, C++ or C. The bytes are copied.
 */
CENTRODA_EXPORT centroda_status centroda_load(const char* path, centroda_model** model);
CENTRODA_EXPORT centroda_status centroda_load_bytes(const void* bytes, size_t n_bytes,
                                                    centroda_model** model);
/** Replaces an older file only once the new one is whole. */
CENTRODA_EXPORT centroda_status centroda_save(const centroda_model* model, const char* path);
/** What centroda_save would write. The model owns the bytes. */
CENTRODA_EXPORT centroda_status centroda_model_bytes(const centroda_model* model,
                                                     const void** bytes, size_t* n_bytes);
CENTRODA_EXPORT void centroda_model_free(centroda_model* model);

/** These give 0 for a null model. A multi-label model has a label for each class; others, one. */
CENTRODA_EXPORT int64_t centroda_n_features(const centroda_model* model);
CENTRODA_EXPORT int64_t centroda_n_classes(const centroda_model* model);
CENTRODA_EXPORT int64_t centroda_labels_per_row(const centroda_model* model);
/** Text that the model owns, or null if it has no such name. */
CENTRODA_EXPORT const char* centroda_class_name(const centroda_model* model, int64_t label);
CENTRODA_EXPORT const char* centroda_feature_name(const centroda_model* model, int64_t feature);
/** What the fit that made this model noticed and the caller should know, or "". Never null. */
CENTRODA_EXPORT const char* centroda_fit_warnings(const centroda_model* model);

/** The label of a row that an OpenSetClassifier rejects. */
enum { CENTRODA_UNKNOWN = -1 };

/** These run on the calling thread and allocate nothing. `capacity` is the length of the buffer,
   which takes rows by labels_per_row labels, or rows by classes probabilities. */
CENTRODA_EXPORT centroda_status centroda_predict(const centroda_model* model,
                                                 const centroda_matrix* x, int32_t* labels,
                                                 size_t capacity);
CENTRODA_EXPORT centroda_status centroda_predict_proba(const centroda_model* model,
                                                       const centroda_matrix* x,
                                                       double* probabilities, size_t capacity);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif
