# Virtual machines to try plan on, with VirtualBox or libvirt. See docs/guides/vagrant.md.
#
#   vagrant up && plan run examples/site.yaml --batch 10%

def setting(name, default)
  value = ENV["PLAN_VAGRANT_#{name}"].to_s
  value.empty? ? default : value
end

def number(name, default)
  value = setting(name, default.to_s)
  abort "PLAN_VAGRANT_#{name} must be a whole number, not #{value.inspect}" unless value.match?(/\A\d+\z/)
  value.to_i
end

box = setting("BOX", "debian/bookworm64")
memory = number("MEMORY", 768)
roles = {
  "db" => { count: number("DB", 1), box: setting("DB_BOX", box) },
  "web" => { count: number("WEB", 2), box: setting("WEB_BOX", box) },
}

# What the example expects of a host: a role, and a service whose health it checks.
provision = <<~'SH'
  set -e
  mkdir -p /etc/salt
  echo "role: $1" >/etc/salt/grains
  printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/demo-app.service
  systemctl enable --quiet --now demo-app
SH

Vagrant.configure("2") do |config|
  config.vm.box_check_update = false
  config.vm.synced_folder ".", "/vagrant", disabled: true
  config.vm.boot_timeout = 900 # emulated processors are slow

  %w[virtualbox libvirt].each do |provider|
    config.vm.provider provider do |machine|
      machine.memory = memory
      machine.cpus = 1
    end
  end

  roles.each do |role, wanted|
    (1..wanted[:count]).each do |n|
      config.vm.define "#{role}#{n}" do |node|
        node.vm.box = wanted[:box]
        node.vm.hostname = "#{role}#{n}"
        node.vm.provision "shell", inline: provision, args: [role]
      end
    end
  end
end
