gpuga explain input=cleveland.csv pheno.column=num pheno.control=0 'kinds.category=[cp,restecg,slope,thal]'
