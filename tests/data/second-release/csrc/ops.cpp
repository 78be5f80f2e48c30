TORCH_LIBRARY(TORCH_EXTENSION_NAME, m) {
  m.def("scan(Tensor x, int stride=1) -> Tensor");
  m.def("blur(Tensor(a!) x, int[2] size=3, *, str mode=\"same\", bool fast=False) -> ()");
}
