from relations.fire_detection.train import stand_in

__all__ = ["stand_in"]
