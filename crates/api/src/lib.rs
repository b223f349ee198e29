//! Custom resources, and Kubernetes objects turned into the model.
