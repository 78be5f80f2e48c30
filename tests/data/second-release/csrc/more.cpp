struct Queue : torch::CustomClassHolder { int64_t size(); };
at::Tensor blur(const at::Tensor& x, int64_t radius);
TORCH_LIBRARY_FRAGMENT(acme, m) {
  m.def("fold(Tensor x, int stride) -> Tensor");
  m.def("inferred", &blur);
  m.class_<Queue>("Queue").def("size", &Queue::size);
}
