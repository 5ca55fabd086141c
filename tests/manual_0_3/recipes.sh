gpuga simulate out=practice samples=2400 variants=2200 ld=0.7 main_effects=1 odds_ratio=1.8 heritability=0.1
awk 'BEGIN { print "IID age smoker" } { print $2, 40 + NR % 35, (NR % 3 ? "no" : "yes") }' practice/cohort.fam > clinic.txt
awk 'NR % 20 == 1 { print $1, $4 - 1, $4 + 80000, "GENE" ++n }' practice/cohort.bim > genes.bed
head -n 800 practice/cohort.fam | cut -f 1,2 > second.txt
gpuga search input=practice/cohort.bed select.region=1:6200000-6700000 covariates.file=clinic.txt validation.permutations=19 out=runs/candidate
gpuga evaluate input=practice/cohort.bed 'markers=[snp1317,snp20,snp300]' out=runs/literature
gpuga search input=practice/cohort.bed qc.maf=0.01 qc.geno=0.05 qc.mind=0.05 qc.hwe=1e-6 \
    select.remove=second.txt genes.file=genes.bed out=runs/chip
gpuga scan input=practice/cohort.bed qc.maf=0.01 qc.geno=0.05 genes.file=genes.bed out=runs/pairs
gpuga simulate out=lipids trait=quantitative samples=1500 variants=500 main_effects=2 effect=0.3 heritability=0.08
gpuga search input=lipids/cohort.bed out=runs/lipids
gpuga search input=practice/cohort.bed 'include=[snp1317]' out=runs/conditioned
gpuga scan input=practice/cohort.bed 'covariates.columns=[snp1317]' scan.top=0 out=runs/conditional
gpuga scan input=practice/cohort.bed select.region=1:6200000-6700000 scan.order=3 out=runs/region
gpuga search input=practice/cohort.bed genes.file=genes.bed 'select.genes=[GENE63,GENE66,GENE97]' out=runs/genes
gpuga scan input=practice/cohort.bed genes.file=genes.bed scan.first=GENE63 'scan.second=[GENE96,GENE97]' out=runs/between
gpuga search input=practice/cohort.bed covariates.file=clinic.txt 'exposures=[smoker]' out=runs/exposure
gpuga scan input=practice/cohort.bed covariates.file=clinic.txt 'exposures=[smoker]' scan.first=smoker out=runs/smoker
gpuga replicate model=runs/chip input=practice/cohort.bed select.keep=second.txt out=runs/replication
gpuga scan input=practice/cohort.bed covariates.pcs=0 covariates.find_relatives=false scan.top=0 out=runs/plain
plink2 --bfile practice/cohort --glm allow-no-covars --out runs/plink
