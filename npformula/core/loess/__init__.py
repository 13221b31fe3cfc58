"""Local regression, after Cleveland and Devlin (1988) and Cleveland and Grosse (1991). See NOTICE for the constants."""
