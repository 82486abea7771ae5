- hosts: all
  gather_facts: false
  tags: command
  tasks:
    - command: touch /run/called

- hosts: all
  gather_facts: false
  tags: site
  vars: {node: "{{ inventory_hostname }}"}
  tasks:
    - apt: {name: [demo-app, demo-dep, demo-tool]}
    - file: {path: "/srv/app/{{ item }}", state: directory}
      loop: "{{ range(5) | list }}"
    - template: {src: app.ini.j2, dest: "/srv/app/{{ item % 5 }}/{{ item }}.ini", mode: "0644"}
      loop: "{{ range(20) | list }}"
    - systemd: {name: demo-app, state: started, enabled: true}
    - command: {cmd: touch /srv/app/seeded, creates: /srv/app/seeded}

- hosts: all
  gather_facts: false
  tags: server
  vars: {node: "{{ inventory_hostname }}"}
  tasks:
    - user: {name: "worker{{ item }}"}
      loop: "{{ range(5) | list }}"
    # The copy module takes several round trips for each file, so a folder of 300 goes as an archive.
    - unarchive: {src: static.tar, dest: /srv}
    - file: {path: /srv/conf, state: directory}
    - template: {src: app.ini.j2, dest: "/srv/conf/{{ item }}.ini", mode: "0644"}
      loop: "{{ range(40) | list }}"
    - lineinfile: {path: /etc/profile, line: "LIMIT{{ item }}=1"}
      loop: "{{ range(10) | list }}"
    - shell: ls /srv/conf/step{{ item }} || touch /srv/conf/step{{ item }}
      loop: "{{ range(20) | list }}"

- hosts: all
  gather_facts: false
  tags: patch
  serial: 25%
  tasks:
    - apt: {upgrade: safe}
    - reboot:
    - command: systemctl is-active ssh
