#!/bin/bash
# The REST API, called as its clients do, and judged by what packets the fabric carries.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need curl openssl python3

one=0002c90300000031 two=0002c90300000041 absent=0200000000000007

# call STATUS METHOD PATH [BODY]: leaves the reply in the file of that name.
call() {
	assert_equal "$(curl -s --noproxy '*' --max-time 20 -o reply -w '%{http_code}' "${login[@]}" \
		-X "$2" ${4+--data-binary "$4"} "$base$3")" "$1" "the status of $2 $3 ${4-}"
}

reach() {
	ibsm-lab probe --pkey 0x80a5 node00002 node00003 >/dev/null
}

are_apart() {
	! reach
}

needs_a_token() {
	local wrong
	for wrong in "other:$token" "k8s:${token}0" k8s:; do
		login=(--user "$wrong")
		call 401 GET /app/ufm_version
	done
	login=(-H 'Authorization:')
	call 401 POST /resources/pkeys/add '{"pkey":"0x1"}'
	login=(-H "Authorization: Basic $token")
	base=${base}V3 call 200 GET /app/ufm_version
	login=(--user "k8s:$token")
	call 200 GET /resources/pkeys
	assert_json reply '. == ["0x7fff", "0x30"]'
	cat state/store.* >stored
	assert_contains stored sha256
	assert_lacks stored "$token"
}

serves_kubernetes() {
	local body="{\"pkey\":\"0x00A5\",\"guids\":[\"$one\",\"0x$two\",\"$absent\"]"
	for _ in 1 2; do
		call 200 POST /resources/pkeys "$body,\"membership\":\"full\",\"index0\":true}"
	done
	call 200 GET '/resources/pkeys/?guids_data=True'
	assert_json reply ".[\"0xa5\"].guids | map(.guid) == [\"$one\", \"$two\", \"$absent\"] and
		all(.index0 and .membership == \"full\")"
	assert_json reply '.["0x7fff"] | .membership == "limited" and .guids == []'
	wait_until 20 reach
	call 400 POST /resources/pkeys "{\"pkey\":\"0xa6\",\"guids\":[\"$one\"],\"index0\":true}"
	for _ in 1 2; do call 200 POST /actions/remove_guids_from_pkey "$body}"; done
	call 200 GET /resources/pkeys/0xa5
	assert_equal "$(od -An -c reply | tr -d ' ')" '{}' "a partition without its last member"
	wait_until 20 are_apart
}

serves_the_others() {
	call 200 POST /resources/pkeys/add '{"pkey":"0xa5","ip_over_ib":true}'
	call 200 PUT /resources/pkeys/qos_conf \
		'{"pkey":"0xa5","mtu_limit":4,"service_level":0,"rate_limit":100.0}'
	call 200 PUT /resources/pkeys/ "{\"pkey\":\"0xa5\",\"guids\":[\"$absent\"]}"
	call 200 PUT /resources/pkeys/ \
		"{\"pkey\":\"0xa5\",\"guids\":[\"$one\",\"$two\"],\"memberships\":[\"full\",\"limited\"]}"
	call 200 GET '/resources/pkeys/0xa5?guids_data=true&qos_conf=true'
	assert_json reply '.partition == "api_pkey_0xa5" and (.guids | map(.membership)) == ["full", "limited"]
		and .qos_conf == {mtu_limit: 4, service_level: 0, rate_limit: 100}'
	wait_until 20 reach
	call 200 GET '/resources/ports?sys_type=Computer'
	assert_json reply "length == 8 and (.[] | select(.guid == \"$one\") |
		[.system_name, .logical_state] == [\"node00002\", \"Active\"])"
	call 200 GET /app/smconf
	assert_json reply '[.m_key, .sm_key, .sa_key] ==
		["0xffffffffffffffff", "0x0000000000000001", "0xffffffffffffffff"]'
}

refuses_mistakes() {
	local body
	cat state/store.{json,log} >before
	for body in '' '[]' '{"pkey":"0x0000","guids":[]}' '{"pkey":"0x80a5","guids":[]}' '{"pkey":"0xa5"}' \
		"{\"pkey\":\"0xa5\",\"guids\":[\"$absent\",\"12\"]}" \
		"{\"pkey\":\"0xa5\",\"guids\":[\"$absent\"],\"membership\":\"half\"}"; do
		call 400 POST /resources/pkeys "$body"
	done
	call 400 PUT /resources/pkeys/qos_conf '{"pkey":"0xa5","rate_limit":7}'
	call 403 DELETE /resources/pkeys/0x7fff
	call 403 POST /resources/pkeys "{\"pkey\":\"0x30\",\"guids\":[\"$one\"]}"
	call 404 DELETE "/resources/pkeys/0xa5%00/guids/$one"
	call 404 DELETE /resources/pkeys/0xa5/guids/
	call 405 DELETE /resources/pkeys
	head -c 2000000 /dev/zero >large
	call 413 POST /resources/pkeys @large
	cat state/store.{json,log} | cmp - before || fail "a refused call changed something"
}

make_certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ibsm -days 1 \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem 2>/dev/null
}

# A connection that is open before the reload makes its request after it.
renew_certificate() {
	mv certificate.pem old_certificate.pem
	make_certificate
	python3 - "$port" <<-'END'
		import http.client, ssl, subprocess, sys
		context = ssl.create_default_context(cafile="old_certificate.pem")
		connection = http.client.HTTPSConnection("127.0.0.1", int(sys.argv[1]), context=context)
		connection.connect()
		subprocess.run(["ibsmctl", "reload"], check=True)
		connection.request("GET", "/ufmRest/app/ufm_version")
		assert connection.getresponse().status == 401
	END
}

serves_https() {
	echo "api_address 192.0.2.1:$port" >public.conf
	assert_status 1 ibsmctl config check public.conf
	assert_contains stderr "need HTTPS"
	make_certificate
	printf 'api_certificate_file %s\napi_key_file %s\n' "$PWD/certificate.pem" "$PWD/key.pem" >>ibsmd.conf
	assert_status 0 ibsmctl reload
	call 000 GET /app/ufm_version
	base=${base/http/https}
	login+=(--cacert certificate.pem)
	renew_certificate
	call 200 DELETE "/resources/pkeys/0xa5/guids/$two,$absent"
	wait_until 20 are_apart
	call 200 DELETE /resources/pkeys/0xa5
	assert_status 0 ibsmctl partition log --json
	assert_json stdout 'length == 10 and all(.by == "token k8s")'
	assert_status 0 ibsmctl api-token delete k8s
	call 401 GET /app/ufm_version
}

points_to_the_master() {
	port=$(free_port)
	login=(--user "k8s:$(ibsmctl api-token create k8s)")
	install -D -m 600 state/secret standby/secret
	start standby ibsm-lab exec --at node00001 -- ibsmd --config /dev/null -P partitions.conf \
		--state-dir standby --socket standby.sock --set "api_address=$port"
	ibsmctl --socket standby.sock status --wait 60 >/dev/null
	wait_for_line 60 ibsmd.log "has this manager's state"
	base=http://127.0.0.1:$port/ufmRest
	call 503 POST /resources/pkeys/add '{"pkey":"0x1"}'
	assert_json reply '.master.name == "node00000 HCA-1"'
	assert_status 1 ibsmctl --socket standby.sock partition create blue 0x20
	assert_contains stderr 'only the master.*node00000'
}

story() {
	port=$(free_port)
	base=http://127.0.0.1:$port/ufmRest
	echo 'Default=0x7fff: ALL=limited, SELF=full; storage=0x30: SELF;' >partitions.conf
	printf 'sm_key 1\napi_address %s\npartition_config_file %s\n' "$port" "$PWD/partitions.conf" \
		>ibsmd.conf
	start_daemon
	token=$(ibsmctl api-token create k8s)
	assert_status 1 ibsmctl api-token create k8s
	needs_a_token
	serves_kubernetes
	serves_the_others
	refuses_mistakes
	serves_https
	points_to_the_master
}

ibsm-lab generate fattree2 4 >tree.topo
tell_in_lab tree.topo
