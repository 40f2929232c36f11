#include "distributed.hpp"

#include <pybind11/stl.h>

#include <array>

#include "arrays.hpp"
#include "cda.hpp"
#include "centroda/detail/distributed.hpp"
#include "execution.hpp"
#include "logistic.hpp"

namespace centroda::bindings {
namespace {

using detail::Reply;
using detail::Request;

// A shard, and the Python objects whose memory it views.
class BoundShard {
 public:
  BoundShard(const py::handle& x, py::object target, int index, int n_threads)
      : matrix_(x),
        target_(std::move(target)),
        shard_(matrix_.view(), to_target(target_, matrix_.view().n_rows), index,
               with_threads(n_threads)) {}

  py::tuple serve(const std::string& shared, const std::string& own) {
    Reply reply = [&] {
      const py::gil_scoped_release released;
      return shard_.serve(shared, own);
    }();
    return py::make_tuple(to_array(std::move(reply.sum)), py::bytes(reply.own.front()));
  }

 private:
  static Execution with_threads(int n_threads) {
    Execution execution;
    execution.n_threads = n_threads;
    return execution;
  }

  Matrix matrix_;
  py::object target_;
  detail::Shard shard_;
};

const char* name_of(detail::Effect effect) {
  constexpr std::array kNames{"setup", "open", "step", "none"};
  return kNames.at(static_cast<std::size_t>(effect));
}

// `exchange(shared, own, effect)` returns the summed array and each shard's bytes.
detail::Cluster to_cluster(const py::handle& exchange, std::pair<Index, Index> shape,
                           Index most_rows, const py::handle& example) {
  const auto call = [exchange](const Request& request) {
    const py::gil_scoped_acquire gil;
    py::list own;
    for (const std::string& message : request.own) own.append(py::bytes(message));
    const py::tuple reply = exchange(py::bytes(request.shared), own, name_of(request.effect));
    const auto size = static_cast<Index>(py::len(reply[0]));
    const auto* sum = data_of<double>(reply[0], size, "sum");
    return Reply{{sum, sum + size}, reply[1].cast<std::vector<std::string>>()};
  };
  return {call, shape.first, shape.second, most_rows, Matrix(example).view().scalar};
}

py::list fit_logistic_path(const py::handle& exchange, std::pair<Index, Index> shape,
                           Index most_rows, const py::handle& example, const py::handle& target,
                           const LogisticOptions& options, const py::handle& settings,
                           const py::handle& alphas, const py::handle& starts) {
  const detail::Cluster cluster = to_cluster(exchange, shape, most_rows, example);
  const LogisticTarget task = to_logistic_target(target, 0);
  const LogisticPath path = to_path(alphas, starts);
  const Execution execution = to_execution(settings);
  return to_list([&] {
    const py::gil_scoped_release released;
    return fit_distributed(cluster, task, path, options, execution);
  }());
}

py::dict fit_on_cluster(const py::handle& exchange, std::pair<Index, Index> shape, Index most_rows,
                        const py::handle& example, const py::handle& target,
                        const CdaOptions& options, const py::handle& settings) {
  const detail::Cluster cluster = to_cluster(exchange, shape, most_rows, example);
  const Target task = to_target(target, 0);
  const Execution execution = to_execution(settings);
  return to_dict([&] {
    const py::gil_scoped_release released;
    return fit_distributed(cluster, task, options, execution);
  }());
}

}  // namespace

void bind_distributed(py::module_& module) {
  py::class_<BoundShard>(module, "Shard")
      .def(py::init<py::handle, py::object, int, int>())
      .def("serve", &BoundShard::serve);
  module.def("fit_distributed", &fit_on_cluster);
  module.def("fit_distributed_logistic", &fit_logistic_path);
}

}  // namespace centroda::bindings
