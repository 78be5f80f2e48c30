TORCH_LIBRARY(acme, m) {
  m.def("f(double x) -> int");
  m.def(computed());
}
