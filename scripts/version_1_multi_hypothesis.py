"""Write the graph that multi-hypothesis models of format version 1 run on.

Those models need the network as it was, so run this only while `Likelihood` still gives their answers.
"""

from greycard.estimators.migration.multi_hypothesis import GRAPH
from greycard.models.multi_hypothesis import Likelihood

if __name__ == "__main__":
    GRAPH.write_bytes(Likelihood().graph())
