#include <array>

#include "module.hpp"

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
               {n_threads, Execution().memory_budget, {}}) {}

  py::tuple serve(const std::string& shared, const std::string& own) {
    Reply reply = [&] {
      const py::gil_scoped_release released;
      return shard_.serve(shared, own);
    }();
    return py::make_tuple(to_array(std::move(reply.sum)), py::bytes(reply.own.front()));
  }

 private:
  Matrix matrix_;
  py::object target_;
  detail::Shard shard_;
};

}  // namespace

// `exchange(shared, own, effect)` returns the summed array and each shard's bytes.
detail::Cluster to_cluster(const py::handle& cluster) {
  const auto exchange = [cluster](const Request& request) {
    constexpr std::array kEffects{"setup", "open", "step", "none"};
    const py::gil_scoped_acquire gil;
    py::list own;
    for (const std::string& message : request.own) own.append(py::bytes(message));
    const py::tuple reply = cluster.attr("exchange")(
        py::bytes(request.shared), own, kEffects.at(static_cast<std::size_t>(request.effect)));
    return Reply{to_vector(reply[0]), reply[1].cast<std::vector<std::string>>()};
  };
  return {
      exchange,
      cluster.attr("block_rows").cast<std::vector<Index>>(),
      cluster.attr("shape")[py::int_(1)].cast<Index>(),
      cluster.attr("most_rows").cast<Index>(),
      cluster.attr("dtype").attr("itemsize").cast<int>() == 8 ? Scalar::float64 : Scalar::float32,
      cluster.attr("is_sparse").cast<bool>()};
}

void bind_distributed(py::module_& module) {
  py::class_<BoundShard>(module, "Shard")
      .def(py::init<py::handle, py::object, int, int>())
      .def("serve", &BoundShard::serve);
}

}  // namespace centroda::bindings
