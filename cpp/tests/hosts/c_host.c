/* The C API from C99. */

#include <centroda/c_api.h>
#include <centroda/version.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static int n_failures = 0;

static void check(int holds, const char* text, int line) {
  if (holds) return;
  printf("line %d: %s (last error: %s)\n", line, text, centroda_error_message());
  ++n_failures;
}

#define CHECK(condition) check((condition) != 0, #condition, __LINE__)
#define CHECK_OK(call) CHECK((call) == CENTRODA_OK)
#define CHECK_FAILS(call, status, words) \
  CHECK((call) == (status) && strstr(centroda_error_message(), words))

/* Three classes of three rows, with a gap after each row. */
enum { kRows = 9, kClasses = 3 };
static const float kValues[] = {0,   0, NAN, 1,   0, NAN, 0,   1, NAN, 8,   1, NAN, 9,  0,
                                NAN, 9, 2,   NAN, 1, 8,   NAN, 0, 9,   NAN, 2, 9,   NAN};
static const int32_t kLabels[kRows] = {0, 0, 0, 1, 1, 1, 2, 2, 2};
static const centroda_matrix kX = {
    .values = kValues, .scalar = CENTRODA_FLOAT32, .n_rows = kRows, .n_features = 2, .stride = 3};

static void check_learnt(const centroda_model* model) {
  const uint8_t values[] = {9, 9};
  const int64_t indices[] = {1, 0}, offsets[] = {0, 1, 1, 2};
  const centroda_matrix sparse = {values, CENTRODA_UINT8, CENTRODA_CSR64, 3, 2,
                                  0,      indices,        offsets,        2};
  int32_t labels[kRows] = {0};
  double odds[kRows * kClasses] = {0};
  CHECK(centroda_n_features(model) == 2 && centroda_n_classes(model) == kClasses);
  CHECK(centroda_labels_per_row(model) == 1);
  CHECK_OK(centroda_predict(model, &kX, labels, kRows));
  CHECK(memcmp(labels, kLabels, sizeof labels) == 0);
  CHECK_OK(centroda_predict_proba(model, &kX, odds, kRows * kClasses));
  for (int row = 0; row < kRows; ++row) {
    const double* own = odds + row * kClasses;
    CHECK(own[kLabels[row]] > 0.5 && fabs(own[0] + own[1] + own[2] - 1) < 1e-12);
  }
  CHECK_OK(centroda_predict(model, &sparse, labels, kRows));
  CHECK(labels[0] == 2 && labels[1] == 0 && labels[2] == 1);
}

static void test_fit_save_and_load(void) {
  const char* path = "c-mod\xC3\xA8le-\xE6\xA8\xA1.cda";
  centroda_model *cda = NULL, *logistic = NULL, *from_file = NULL, *from_bytes = NULL;
  const void *bytes = NULL, *loaded_bytes = NULL;
  size_t n_bytes = 0, n_loaded_bytes = 0;
  CHECK_OK(centroda_fit_cda(&kX, kLabels, kClasses, NULL, NULL, &cda));
  CHECK_OK(centroda_fit_logistic(&kX, kLabels, kClasses, NULL, NULL, &logistic));
  CHECK_OK(centroda_save(cda, path));
  CHECK_OK(centroda_save(logistic, path));
  CHECK_OK(centroda_load(path, &from_file));
  CHECK_OK(centroda_model_bytes(logistic, &bytes, &n_bytes));
  CHECK_OK(centroda_model_bytes(from_file, &loaded_bytes, &n_loaded_bytes));
  CHECK(n_bytes > 0 && n_bytes == n_loaded_bytes && memcmp(bytes, loaded_bytes, n_bytes) == 0);
  CHECK_FAILS(centroda_load_bytes(bytes, n_bytes - 1, &from_bytes), CENTRODA_FILE_ERROR,
              "truncated");
  CHECK_OK(centroda_load_bytes(bytes, n_bytes, &from_bytes));
  CHECK(*centroda_fit_warnings(cda) == '\0');
  centroda_model* const models[] = {cda, logistic, from_file, from_bytes};
  for (int i = 0; i < 4; ++i) {
    check_learnt(models[i]);
    centroda_model_free(models[i]);
  }
#ifdef _WIN32
  CHECK(_wremove(L"c-mod\u00E8le-\u6A21.cda") == 0);
#else
  CHECK(remove(path) == 0);
#endif
}

static void test_a_model_from_python(void) {
  const double row[] = {1.7, -1.9, 0.6, -1.0};
  const centroda_matrix x = {
      .values = row, .scalar = CENTRODA_FLOAT64, .n_rows = 1, .n_features = 4};
  double odds[3] = {0};
  centroda_model* model = NULL;
  CHECK_OK(centroda_load(CENTRODA_FIXTURES "/format-1/cda.cda", &model));
  CHECK_OK(centroda_predict_proba(model, &x, odds, 3));
  CHECK(fabs(odds[0] - 0.6834867) < 1e-6);
  CHECK(strcmp(centroda_class_name(model, 2), "\xC3\xA9") == 0);
  CHECK(strcmp(centroda_feature_name(model, 1), "b c") == 0);
  CHECK(!centroda_class_name(model, 3) && !centroda_class_name(model, CENTRODA_UNKNOWN));
  CHECK_FAILS(centroda_predict_proba(model, &x, odds, 2), CENTRODA_INVALID_ARGUMENT, "capacity=2");
  CHECK_FAILS(centroda_predict_proba(model, &kX, odds, 99), CENTRODA_INVALID_ARGUMENT,
              "2 features");
  CHECK_FAILS(centroda_predict(model, &x, NULL, 1), CENTRODA_INVALID_ARGUMENT, "null");
  CHECK_FAILS(centroda_save(model, "absent/model.cda"), CENTRODA_FILE_ERROR, "absent");
  centroda_model_free(model);

  CHECK_FAILS(centroda_load("absent.cda", &model), CENTRODA_FILE_ERROR, "absent.cda");
  CHECK(model == NULL);
  CHECK_FAILS(centroda_load(CENTRODA_FIXTURES "/format-1/lfda.cda", &model), CENTRODA_FILE_ERROR,
              "no classifier");
  CHECK_FAILS(centroda_load(CENTRODA_FIXTURES "/format-1/cda-list.cda", &model),
              CENTRODA_FILE_ERROR, "2 models");
}

static int count_and_stop(double share, void* calls) {
  ++*(int*)calls;
  return share < 0.5;
}

/* Fits CDA with one option, which is the text unless that is null. */
static centroda_status fit_with(const char* name, const char* text, double number) {
  centroda_options* options = NULL;
  centroda_model* model = NULL;
  CHECK_OK(centroda_options_new(&options));
  CHECK_OK(text ? centroda_options_set_text(options, name, text)
                : centroda_options_set_number(options, name, number));
  const centroda_status status = centroda_fit_cda(&kX, kLabels, kClasses, NULL, options, &model);
  if (status == CENTRODA_OK) check_learnt(model);
  centroda_model_free(model);
  centroda_options_free(options);
  return status;
}

static void test_options(void) {
  CHECK_OK(fit_with("weighting", "margin", 0));
  CHECK_OK(fit_with("max_iter", NULL, 3));
  CHECK_OK(fit_with("calibration", "training", 0));
  CHECK_OK(fit_with("outliers", "keep", 0));
  CHECK_FAILS(fit_with("outliers", "drop", 0), CENTRODA_INVALID_ARGUMENT, "\"keep\"");
  CHECK_FAILS(fit_with("weighting", "marginal", 0), CENTRODA_INVALID_ARGUMENT, "\"margin\"");
  CHECK_FAILS(fit_with("max_iter", NULL, 2.5), CENTRODA_INVALID_ARGUMENT, "max_iter=2.5");
  CHECK_FAILS(fit_with("max_iter", NULL, -1), CENTRODA_INVALID_ARGUMENT, "max_iter=-1");
  CHECK_FAILS(fit_with("seed", NULL, NAN), CENTRODA_INVALID_ARGUMENT, "whole number");
  CHECK_FAILS(fit_with("tol", "small", 0), CENTRODA_INVALID_ARGUMENT, "must be a number");
  CHECK_FAILS(fit_with("C", NULL, 1), CENTRODA_INVALID_ARGUMENT, "no option 'C'");

  int calls = 0;
  centroda_options* options = NULL;
  centroda_model* model = NULL;
  CHECK_OK(centroda_options_new(&options));
  CHECK_OK(centroda_options_set_number(options, "max_iter", 1));
  CHECK_OK(centroda_options_set_number(options, "tol", 1e-12));
  CHECK_OK(centroda_fit_logistic(&kX, kLabels, kClasses, NULL, options, &model));
  CHECK(strstr(centroda_fit_warnings(model), "max_iter"));
  centroda_model_free(model);
  CHECK_OK(centroda_options_set_text(options, "weighting", "margin"));
  CHECK_OK(centroda_fit_cda(&kX, kLabels, kClasses, NULL, options, &model));
  CHECK(strstr(centroda_fit_warnings(model), "max_iter"));
  centroda_model_free(model);
  CHECK_OK(centroda_options_set_progress(options, count_and_stop, &calls));
  CHECK_FAILS(centroda_fit_cda(&kX, kLabels, kClasses, NULL, options, &model), CENTRODA_CANCELLED,
              "cancelled");
  CHECK(calls > 0 && model == NULL);
  centroda_options_free(options);
}

/* With no coefficient and no intercept, every class is as likely. */
static void test_sparse_options(void) {
  centroda_options* options = NULL;
  centroda_model* model = NULL;
  double probabilities[sizeof kLabels / sizeof *kLabels * kClasses];
  CHECK_OK(centroda_options_new(&options));
  CHECK_OK(centroda_options_set_number(options, "l1_ratio", 1));
  CHECK_OK(centroda_options_set_text(options, "sparsity", "features"));
  CHECK_OK(centroda_fit_logistic(&kX, kLabels, kClasses, NULL, options, &model));
  CHECK(strcmp(centroda_fit_warnings(model), "") == 0);
  centroda_model_free(model);
  CHECK_OK(centroda_options_set_number(options, "C", 1e-6));
  CHECK_OK(centroda_options_set_number(options, "fit_intercept", 0));
  CHECK_OK(centroda_fit_logistic(&kX, kLabels, kClasses, NULL, options, &model));
  CHECK(strstr(centroda_fit_warnings(model), "every coefficient"));
  CHECK_OK(
      centroda_predict_proba(model, &kX, probabilities, sizeof probabilities / sizeof(double)));
  CHECK(fabs(probabilities[0] - 1.0 / kClasses) < 1e-12);
  centroda_model_free(model);
  centroda_options_free(options);
}

static void test_bad_arguments(void) {
  const centroda_status invalid = CENTRODA_INVALID_ARGUMENT;
  centroda_model* model = NULL;
  centroda_matrix x = kX;
  x.stride = 0;
  CHECK_FAILS(centroda_fit_cda(&x, kLabels, kClasses, NULL, NULL, &model), invalid, "NaN");
  x.layout = 7;
  CHECK_FAILS(centroda_fit_cda(&x, kLabels, kClasses, NULL, NULL, &model), invalid, "layout=7");
  x.scalar = 0;
  CHECK_FAILS(centroda_fit_cda(&x, kLabels, kClasses, NULL, NULL, &model), invalid, "scalar=0");
  CHECK_FAILS(centroda_fit_cda(NULL, kLabels, kClasses, NULL, NULL, &model), invalid, "x is null");
  CHECK_FAILS(centroda_fit_logistic(&kX, kLabels, 2, NULL, NULL, &model), invalid, "labels[6]=2");
  CHECK_FAILS(centroda_load(NULL, &model), invalid, "path is null");
  CHECK_FAILS(centroda_load("model.cda", NULL), invalid, "null");
  CHECK_FAILS(centroda_save(NULL, "model.cda"), invalid, "model is null");
  CHECK_FAILS(centroda_options_set_text(NULL, "coding", "ovr"), invalid, "options is null");
  CHECK(centroda_n_classes(NULL) == 0);
}

int main(void) {
  CHECK(strcmp(centroda_version(), CENTRODA_VERSION) == 0);
  test_fit_save_and_load();
  test_a_model_from_python();
  test_options();
  test_sparse_options();
  test_bad_arguments();
  return n_failures > 0;
}
