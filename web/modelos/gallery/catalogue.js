(globalThis.LAB_CATALOGUES ??= {})["gallery"] = {"format":1,"models":[]};
