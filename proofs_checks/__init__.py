"""Put theorems about Markov games on trial."""
