# A small site on one Debian host: HAProxy ends TLS, and sends /app/ to a container and the rest to nginx.
#
#   plan apply 'web*' stack --root examples --strict --pillar '{db_password: ..., app_image: ...}'
#
# The image must have BusyBox. It is pulled if the host lacks it.

packages:
  pkg.installed:
    - pkgs: [haproxy, nginx, postgresql, docker.io, iptables, openssl]

# The firewall: what is allowed comes before the policy, or the policy would cut the link.
# It covers only IPv4, and needs the package iptables-persistent to come back after a reboot.

allowed:
  iptables.append:
    - chain: INPUT
    - rules:
      - {name: loopback, if: lo, jump: ACCEPT}
      - {name: replies, connstate: 'RELATED,ESTABLISHED', jump: ACCEPT}
      - {name: ssh and https, protocol: tcp, dports: [22, 443], jump: ACCEPT}
    - require: [packages]

nothing-else:
  iptables.set_policy:
    - chain: INPUT
    - policy: DROP
    - save: true
    - require: [allowed]

# The database.

postgresql:
  service.running:
    - enable: true
    - require: [packages]

shop-role:
  postgres_user.present:
    - name: shop
    - password: {{ pillar.db_password | yaml_encode }}
    - require: [postgresql]

shop-database:
  postgres_database.present:
    - name: shop
    - owner: shop
    - require: [shop-role]

# Static pages, and a cache in memory.

/var/cache/site:
  mount.mounted:
    - device: tmpfs
    - fstype: tmpfs
    - opts: size=16m,mode=755
    - mkmnt: true

/srv/site/index.html:
  file.managed:
    - contents: Static pages of {{ grains.id }}
    - makedirs: true

/etc/nginx/sites-available/default:
  file.managed:
    - contents: |
        proxy_cache_path /var/cache/site/pages keys_zone=pages:1m;
        server {
            listen 127.0.0.1:8080;
            root /srv/site;
        }
    - require: [packages]

nginx:
  service.running:
    - enable: true
    - reload: true
    - require: [/var/cache/site]
    - watch: [/etc/nginx/sites-available/default]

# The application.

/srv/app/app/index.html:
  file.managed:
    - contents: The application on {{ grains.id }}
    - makedirs: true

docker:
  service.running:
    - enable: true
    - require: [packages]

app:
  docker_container.running:
    - image: {{ pillar.get('app_image', 'busybox:stable') }}
    - command: httpd -f -p 80 -h /www
    - binds: ['/srv/app:/www:ro']
    - port_bindings: ['127.0.0.1:8081:80']
    - environment:
      - DB_PASSWORD: {{ pillar.db_password | yaml_encode }}
    - restart_policy: unless-stopped
    - require: [docker, /srv/app/app/index.html, shop-database]

# The balancer. It finds the key by the certificate's name.

/etc/haproxy/site.crt.key:
  x509.private_key_managed:
    - algo: ec
    - require: [packages]

/etc/haproxy/site.crt:
  x509.certificate_managed:
    - signing_private_key: /etc/haproxy/site.crt.key
    - CN: {{ grains.id }}
    - subjectAltName: DNS:{{ grains.id }}, DNS:localhost
    - require: [/etc/haproxy/site.crt.key]

/etc/haproxy/haproxy.cfg:
  file.managed:
    - contents: |
        global
            stats socket /run/haproxy/admin.sock level admin
            user haproxy
        defaults
            mode http
            timeout connect 5s
            timeout client 30s
            timeout server 30s
        frontend https
            bind :443 ssl crt /etc/haproxy/site.crt
            use_backend app if { path_beg /app/ }
            default_backend pages
        backend pages
            server nginx 127.0.0.1:8080 check
        backend app
            server container 127.0.0.1:8081 check
    - check_cmd: haproxy -c -f
    - require: [/etc/haproxy/site.crt]

haproxy:
  service.running:
    - enable: true
    - reload: true
    - require: [nginx, app]
    - watch: [/etc/haproxy/haproxy.cfg, /etc/haproxy/site.crt]

in-service:
  haproxy.enabled:
    - name: container
    - backend: app
    - require: [haproxy]
