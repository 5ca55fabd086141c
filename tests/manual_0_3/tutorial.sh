gpuga simulate out=sim samples=1500 variants=2000 main_effects=1 odds_ratio=2 missing=0.01
head -n 300 sim/cohort.fam | cut -f 1,2 > later.txt
gpuga search input=sim/cohort.bed select.remove=later.txt out=runs/first
gpuga predict model=runs/first input=sim/cohort.bed select.keep=later.txt out=runs/later
head -n 3 runs/later/predictions.tsv
gpuga search input=sim/cohort.bed validation.permutations=9 validation.outer_folds=0
gpuga scan input=sim/cohort.bed scan.top=100
gpuga replicate model=runs/first input=sim/cohort.bed select.keep=later.txt
gpuga evaluate input=sim/cohort.bed 'markers=[snp10,snp20]'
gpuga explain input=sim/cohort.bed model=runs/first
