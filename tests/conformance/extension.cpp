// An extension that declares operators in many of the ways that C++ allows.
#include <torch/library.h>

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define LIBRARY(name, handle) TORCH_LIBRARY_FRAGMENT(name, handle)
#define TENSORS "Tensor x, Tensor? bias"
#define PACK(bits) m.def("pack_" #bits "bit(Tensor x, int width=" #bits ") -> Tensor")

static constexpr const char* kNamed = "named(Tensor x) -> Tensor";

static void add_more(torch::Library& library) {
  library.def("helped(Tensor(a!) x, SymInt[] size) -> Tensor(a!)");
}

TORCH_LIBRARY(EXTENSION_NAME, m) {
  m.def("plain(Tensor x, float eps=1e-5) -> Tensor");
  m.def("split(Tensor " /* here */ "x, "
        // and here
        "str mode=\"a\\tb\") -> ()");
  m.def(R"raw(raw(Tensor x,
                  str quote="'") -> (Tensor, Tensor))raw");
  m.def(TORCH_SELECTIVE_SCHEMA("extension::selective.out(Tensor x, *, Tensor! out) -> ()"));
  m.def("chained(" TENSORS ") -> Tensor").def("second(int[2] pad=1) -> int", {at::Tag::pt2_compliant_tag});
  m.def(kNamed);
  PACK(4);
  PACK(8);
#if 0
  m.def("never(Tensor x) -> Tensor");
#else
  m.def("always(Tensor!? x, ScalarType dtype=float) -> ()");
#endif
  // m.def("commented(Tensor x) -> Tensor");
  add_more(m);
}

LIBRARY(PASTE(EXTENSION_NAME, _io), io) {
  io.def("read(str path) -> Tensor");
}
