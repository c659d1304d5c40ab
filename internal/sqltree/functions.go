package sqltree

import "regexp"

// IsBuiltin reports whether a folded name is one of the dialect's own scalar, aggregate, window or
// table functions whose behaviour this package knows. What any other function reads, or whether it
// gives the same result twice, cannot be told from the SQL.
func (d Dialect) IsBuiltin(name string) bool {
	if d == MySQL {
		return mysqlScalars[name] || mysqlAggregates[name] || volatiles[name]
	}
	return scalars[name] || aggregates[name] || volatiles[name] || unnesting[name] || pureTables[name] || fileReaders[name] ||
		name == "query" || name == "query_table"
}

var fileName = regexp.MustCompile(`(?i)://|\.(csv|tsv|parquet|json|jsonl|ndjson|geojson|xlsx|avro|arrow|db|ddb|duckdb)(\.gz|\.zst)?($|\?)`)

// IsPath reports whether DuckDB reads a name in FROM as a path.
func IsPath(name string) bool { return fileName.MatchString(name) }

// IsAggregate reports whether a call of the name, without OVER, is an aggregate's.
func (d Dialect) IsAggregate(name string) bool {
	return aggregates[name] || d == MySQL && mysqlAggregates[name]
}

// niladic names are calls without parentheses.
var niladic = wordSet(`current_catalog current_date current_role current_schema current_time current_timestamp
	current_user localtime localtimestamp session_user user`)

// unnesting functions multiply the rows of the SELECT that calls them.
var unnesting = wordSet(`
	generate_subscripts regexp_split_to_table unlist unnest`)

// pureTables are table functions that depend on their arguments alone.
var pureTables = wordSet(`generate_series json_each json_tree range repeat repeat_row unnest`)

// fileReaders are table functions whose first argument is a path or a list of paths.
var fileReaders = wordSet(`glob parquet_file_metadata parquet_kv_metadata parquet_metadata parquet_scan parquet_schema
	read_blob read_csv read_csv_auto read_json read_json_auto read_json_objects read_json_objects_auto read_ndjson
	read_ndjson_auto read_ndjson_objects read_parquet read_text read_xlsx sniff_csv`)

// untrackedReaders take paths too, but what they give may change while those files do not.
var untrackedReaders = wordSet(`delta_scan iceberg_scan parquet_bloom_probe parquet_full_metadata read_arrow read_avro
	read_duckdb read_single_csv_file read_single_json_file read_single_parquet_file sqlite_scan st_read`)

// partitionReaders are those that make columns of folders named key=value.
var partitionReaders = wordSet(`parquet_scan read_csv read_csv_auto read_json read_json_auto read_json_objects
	read_json_objects_auto read_ndjson read_ndjson_auto read_ndjson_objects read_parquet`)

// singleFileReaders are those that take no list.
var singleFileReaders = wordSet(`delta_scan iceberg_scan read_single_csv_file read_single_json_file
	read_single_parquet_file read_xlsx sniff_csv sqlite_scan st_read`)

// readerByExtension gives the one of partitionReaders that DuckDB calls for a path in FROM.
var readerByExtension = map[string]string{
	"csv": "read_csv", "tsv": "read_csv", "parquet": "read_parquet", "json": "read_json", "jsonl": "read_json", "ndjson": "read_json",
}

// writingTables are table functions that change the database.
var writingTables = wordSet(`checkpoint create_external_resource dbgen deregister_external_resource
	destroy_external_resource disable_logging disable_profiling dsdgen enable_logging enable_profiling force_checkpoint
	register_external_resource register_external_resource_type truncate_duckdb_logs`)

// hidingTables are table functions that read a table whose name cannot be replaced.
var hidingTables = wordSet(`histogram histogram_values json_execute_serialized_sql`)

// volatiles can give another result for the same arguments. Those of other engines are here too.
var volatiles = wordSet(`
	ago clock_timestamp connection_id curdate current_catalog current_connection_id current_database current_date
	current_datetime current_localtime current_localtimestamp current_query current_query_id current_schema
	current_schemas current_setting current_time current_timestamp current_transaction_id currval curtime format_type
	gen_random_uuid generate_uuid get_block_size get_current_time get_current_timestamp getvariable in_search_path
	last_insert_id localtime localtimestamp nextval now rand random setseed setval sleep_ms statement_timestamp stats
	sysdate timeofday today transaction_timestamp txid_current utc_date utc_time utc_timestamp uuid uuid_short uuidv4
	uuidv7 vector_type version write_log`)

// aggregates includes the built-in macros that hide one.
var aggregates = wordSet(`
	any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null arg_max_nulls_last
	arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg bit_and bit_or bit_xor bitstring_agg bool_and
	bool_or combine_aggr corr count count_if count_star countif covar_pop covar_samp decimal_average entropy favg first
	fsum geomean geometric_mean group_concat grouping grouping_id histogram histogram_exact json_group_array
	json_group_object json_group_structure kahan_sum kurtosis kurtosis_pop last list listagg lttb mad max max_by mean
	median min min_by mode product quantile quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept
	regr_r2 regr_slope regr_sxx regr_sxy regr_syy reservoir_quantile sem skewness stddev stddev_pop stddev_samp
	string_agg sum sum_no_overflow sumkahan var_pop var_samp variance variant_group_array variant_group_object wavg
	weighted_avg`)

// scalars give one value a row. Window functions are among them.
var scalars = wordSet(`
	abs acos acosh add age aggregate alias apply array_aggr array_aggregate array_append array_apply array_cat
	array_concat array_contains array_cosine_distance array_cosine_similarity array_cross_product array_distance
	array_distinct array_dot_product array_extract array_filter array_grade_up array_has array_has_all array_has_any
	array_indexof array_inner_product array_intersect array_length array_negative_dot_product
	array_negative_inner_product array_pop_back array_pop_front array_position array_prepend array_push_back
	array_push_front array_reduce array_resize array_reverse array_reverse_sort array_select array_slice array_sort
	array_to_json array_to_string array_to_string_comma_default array_transform array_unique array_value array_where
	array_zip ascii asin asinh assert_true atan atan2 atanh bar base64 bin binom bit_count bit_length bit_position
	bitstring bitstring_byte_comparable can_cast_implicitly cardinality cast_to_type cbrt ceil ceiling century
	char_length character_length chr coalesce col_description combine concat concat_ws constant_or_null contains cos
	cosh cot create_sort_key cume_dist current_role current_user damerau_levenshtein date_add date_diff date_part
	date_sub date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek dayofyear days_in_month
	decade decimal_division decode degrees dense_rank divide duckdb_format_sql editdist3 element_at encode ends_with
	enum_code enum_first enum_last enum_range enum_range_boundary epoch epoch_ms epoch_ns epoch_us equi_width_bins era
	error even exp factorial fdiv fill filter finalize first_value flatten floor fmod format format_bytes format_pg_type
	formatreadabledecimalsize formatreadablesize from_base64 from_binary from_hex from_json from_json_strict gamma gcd
	generate_series get_bit get_type grade_up greatest greatest_common_divisor hamming hash hex hive_partition_component
	hour icu_sort_key if ifnull ilike_escape index_key inet_client_addr inet_client_port inet_server_addr
	inet_server_port instr invoke is_histogram_other_bin isfinite isinf isnan isodow isoyear jaccard jaro_similarity
	jaro_winkler_similarity json json_array json_array_length json_contains json_copy_strftime_if_date
	json_copy_strftime_if_timestamp json_deep_merge json_deserialize_sql json_exists json_extract json_extract_path
	json_extract_path_text json_extract_string json_insert json_keys json_merge_patch json_merge_patch_diff
	json_normalize json_object json_pretty json_quote json_remove json_replace json_serialize_plan json_serialize_sql
	json_set json_strip_nulls json_structure json_transform json_transform_strict json_type json_valid json_value julian
	lag last_day last_value lcase lcm lead least least_common_multiple left left_grapheme len length length_grapheme
	levenshtein lgamma like_escape list_aggr list_aggregate list_any_value list_append list_apply
	list_approx_count_distinct list_avg list_bit_and list_bit_or list_bit_xor list_bool_and list_bool_or list_cat
	list_concat list_contains list_cosine_distance list_cosine_similarity list_count list_distance list_distinct
	list_dot_product list_element list_entropy list_extract list_filter list_first list_grade_up list_has list_has_all
	list_has_any list_histogram list_indexof list_inner_product list_intersect list_kurtosis list_kurtosis_pop list_last
	list_mad list_max list_median list_min list_mode list_negative_dot_product list_negative_inner_product list_pack
	list_position list_prepend list_product list_reduce list_resize list_reverse list_reverse_sort list_select list_sem
	list_skewness list_slice list_sort list_stddev_pop list_stddev_samp list_string_agg list_sum list_transform
	list_unique list_value list_var_pop list_var_samp list_where list_zip ln log log10 log2 lower lpad ltrim make_date
	make_time make_timestamp make_timestamp_ms make_timestamp_ns make_timestamptz make_type map map_concat map_contains
	map_contains_entry map_contains_value map_entries map_extract map_extract_value map_from_entries map_keys
	map_to_pg_oid map_values md5 md5_number md5_number_lower md5_number_upper microsecond millennium millisecond minute
	mismatches mod month monthname multiply nanosecond nextafter nfc_normalize normalized_interval not_ilike_escape
	not_like_escape nth_value ntile nullif obj_description octet_length ord overlay parse_dirname parse_dirpath
	parse_duckdb_log_message parse_filename parse_formatted_bytes parse_path path_join percent_rank pi position pow
	power prefix printf quarter radians range rank rank_dense reduce regexp_escape regexp_extract regexp_extract_all
	regexp_full_match regexp_matches regexp_replace regexp_split_to_array remap_struct repeat replace replace_type
	reverse right right_grapheme round round_even roundbankers row row_number row_to_json rpad rtrim second session_user
	set_bit sha1 sha256 shobj_description sign signbit sin sinh split split_part sqrt st_asbinary st_asgeojson st_astext
	st_aswkb st_aswkt st_crs st_geomfromgeojson st_geomfromwkb st_intersects_extent st_setcrs starts_with str_split
	str_split_regex strftime string_split string_split_regex string_to_array strip_accents strlen strpos strptime
	struct_concat struct_contains struct_extract struct_extract_at struct_has struct_indexof struct_insert struct_keys
	struct_pack struct_position struct_update struct_values substr substring substring_grapheme subtract suffix switch
	tan tanh time_bucket timetz_byte_comparable timezone timezone_hour timezone_minute to_aggregate_state to_base
	to_base64 to_binary to_centuries to_days to_decades to_hex to_hours to_json to_microseconds to_millennia
	to_milliseconds to_minutes to_months to_quarters to_seconds to_timestamp to_weeks to_years translate trim trunc try
	try_strptime typeof ucase unbin unhex unicode union_extract union_tag union_value unpivot_list upper url_decode
	url_encode user uuid_extract_timestamp uuid_extract_version variant_array_length variant_bytes_to_variant
	variant_comparator variant_contains variant_exists variant_extract variant_extract_string variant_keys
	variant_normalize variant_to_parquet_variant variant_type variant_typeof vertex_extract week weekday weekofyear xor
	year yearweek`)

// mysqlScalars are MySQL's and MariaDB's own functions that give one value a row, from their
// arguments alone. Some have the name that the parser gives them.
var mysqlScalars = wordSet(`
	abs acos adddate addtime ascii asin atan atan2 bin bit_count bit_length ceil ceiling char_func char_length
	character_length coalesce concat concat_ws conv convert convert_tz cos cot crc32 cume_dist date date_add date_format
	date_sub datediff day dayname dayofmonth dayofweek dayofyear degrees dense_rank elt exp export_set extract field
	find_in_set first_value floor format from_base64 from_days from_unixtime get_format greatest hex hour if ifnull
	inet6_aton inet6_ntoa inet_aton inet_ntoa insert_func instr interval is_ipv4 is_ipv6 isnull json_array
	json_array_append json_array_insert json_contains json_contains_path json_depth json_extract json_insert json_keys
	json_length json_merge_patch json_merge_preserve json_object json_overlaps json_pretty json_quote json_remove
	json_replace json_search json_set json_type json_unquote json_valid json_value lag last_day last_value lcase lead
	least left length ln locate log log10 log2 lower lpad ltrim make_set makedate maketime md5 microsecond mid minute mod
	month monthname nth_value ntile nullif oct octet_length ord percent_rank period_add period_diff pi position pow power
	quarter quote radians rank regexp_instr regexp_like regexp_replace regexp_substr repeat replace reverse right round
	row row_number rpad rtrim sec_to_time second sha sha1 sha2 sign sin soundex space sqrt str_to_date strcmp subdate
	substr substring substring_index subtime tan time time_format time_to_sec timediff timestamp timestampadd
	timestampdiff to_base64 to_days to_seconds trim truncate ucase unhex unix_timestamp upper week weekday weekofyear year
	yearweek`)

// mysqlAggregates are their aggregates.
var mysqlAggregates = wordSet(`avg bit_and bit_or bit_xor count group_concat json_arrayagg json_objectagg max min std
	stddev stddev_pop stddev_samp sum var_pop var_samp variance`)
