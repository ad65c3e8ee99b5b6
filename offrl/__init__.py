"""What every algorithm needs: data, simulators, networks, the training run and reports."""
