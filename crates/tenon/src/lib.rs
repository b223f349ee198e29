//! A Kubernetes node autoscaler that buys the cheapest fleet and explains itself.
