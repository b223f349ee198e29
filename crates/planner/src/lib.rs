//! Decides which nodes to buy, says why, and checks the result.
