import numpy as np
import pandas as pd

import monobench


def rents(rows: int = 1000) -> monobench.Table:
    """Made-up rents, which rise with area and fall with distance from the centre."""
    random = np.random.default_rng(0)
    area, distance = random.uniform(20, 150, rows), random.exponential(5, rows)
    heating = random.choice(["gas", "electric", "district"], rows)
    rent = 90 * np.sqrt(area) + 400 * np.exp(-distance / 4) + 50 * (heating == "district")
    frame = pd.DataFrame({"area": area, "distance": distance, "heating": heating})
    frame["rent"] = rent + random.normal(0, 40, rows)
    return monobench.Table(
        frame, "rent", increasing=["area"], decreasing=["distance"], source="Simulated"
    )
