"""What ``skprim factorize`` does: from files of trials to atoms and figures."""
