//! A provider whose machines are only Node objects.
