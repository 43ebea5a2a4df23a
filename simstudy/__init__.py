"""How wrong is my estimate of a model's performance?"""
