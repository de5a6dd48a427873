// Served as viz.js, and loaded only by the pages that draw a graph.
import * as Viz from "@viz-js/viz";

Object.assign(window, { Viz });
