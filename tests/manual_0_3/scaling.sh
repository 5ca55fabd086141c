gpuga doctor
gpuga simulate out=sim samples=400 variants=200
gpuga search input=sim/cohort.bed cluster=local:2
gpuga search -m input=sim/cohort.bed svm.gamma=0.5,2 seed=0,1 ga.patience=5 out=runs/sweep
gpuga search -m input=sim/cohort.bed sweep=seeds ga.patience=5 threads=1 hydra/launcher=joblib
