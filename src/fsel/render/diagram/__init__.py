"""Path diagrams: a parameter table becomes a graph, which is placed, routed, labelled and drawn. Units are points."""
